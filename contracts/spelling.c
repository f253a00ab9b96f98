#include "contracts/spelling.h"

#include <ctype.h>

static void add_parameter(struct buffer *out, const char *name, size_t len, size_t position)
{
    struct buffer word = { 0 };
    buffer_add_text(&word, "{");
    for (size_t i = 0; i < len; i++)
        buffer_add(&word, isalnum((unsigned char)name[i]) || name[i] == '-' ? &name[i] : "_", 1);
    buffer_add_text(&word, "}");
    if (!len || strstr(buffer_text(out), word.data))
        buffer_printf(out, "%.*s%zu}", (int)word.len - 1, word.data, position);
    else
        buffer_add_text(out, word.data);
    buffer_release(&word);
}

char *route_spelled_new(const char *route)
{
    /* Past this the loader refuses it anyway. */
    enum { LONGEST = 2048 };
    struct buffer out = { 0 };
    size_t position = 0;
    for (const char *c = route; *c && out.len < LONGEST; c++) {
        size_t len = *c == '{' ? strcspn(c + 1, "{}/") : 0;
        if (*c == '{' && c[len + 1] == '}') {
            add_parameter(&out, c + 1, len, ++position);
            c += len + 1;
        } else if (isgraph((unsigned char)*c)) {
            buffer_add(&out, c, 1);
        } else {
            buffer_printf(&out, "%%%02X", (unsigned char)*c);
        }
    }
    return buffer_take(&out);
}

void name_add_words(struct buffer *out, const char *text, const char *kept)
{
    enum { LONGEST = 100 };
    bool gap = true;
    for (; text && *text && out->len < LONGEST; text++) {
        bool keep = isalnum((unsigned char)*text) || (out->len && strchr(kept, *text));
        if (keep)
            buffer_printf(out, "%s%c", gap && out->len ? "_" : "", *text);
        gap = !keep;
    }
}
