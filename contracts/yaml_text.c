#include "contracts/yaml_text.h"

#include "support/json.h"
#include "support/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* The code point of a character of `size` bytes. */
static unsigned code_point(const char *text, size_t size)
{
    unsigned code = (unsigned char)*text & (size == 1 ? 0x7fU : 0xffU >> (size + 1));
    for (size_t i = 1; i < size; i++)
        code = code << 6 | ((unsigned char)text[i] & 0x3fU);
    return code;
}

/* YAML ends a line at U+0085, U+2028 and U+2029 too, and refuses controls and noncharacters. The
 * marks that reverse the direction of text could make a comment look like a setting. */
static bool is_unsafe(unsigned code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfeff || code == 0xfffe || code == 0xffff;
}

static void add_quoted(struct buffer *out, const char *text)
{
    buffer_add_text(out, "\"");
    for (size_t left = strlen(text); left;) {
        size_t size = utf8_length(text, left);
        unsigned code = size ? code_point(text, size) : 0xfffd;
        if (!size || is_unsafe(code))
            buffer_printf(out, "\\u%04x", code);
        else
            buffer_printf(out, "%s%.*s", code == '"' || code == '\\' ? "\\" : "", (int)size, text);
        text += size ? size : 1;
        left -= size ? size : 1;
    }
    buffer_add_text(out, "\"");
}

static void add_scalar(struct buffer *out, const char *text, const char *marks)
{
    static const char *const keywords[] = { "true", "false", "null", NULL };
    bool bare = isalpha((unsigned char)*text) && word_index(keywords, text) < 0;
    for (const char *c = text; bare && *c; c++)
        bare = isalnum((unsigned char)*c) || (strchr(marks, *c) && (*c != ' ' || c[1]));
    if (bare)
        buffer_add_text(out, text);
    else
        add_quoted(out, text);
}

void yaml_add_text(struct buffer *out, const char *text)
{
    add_scalar(out, text, "_-./{}% ");
}

void yaml_add_value(struct buffer *out, const json_t *value)
{
    const char *name, *separator = "";
    json_t *member;
    if (json_is_string(value)) {
        add_scalar(out, json_string_value(value), "_-./");
    } else if (json_is_object(value)) {
        buffer_add_text(out, "{");
        json_object_foreach ((json_t *)value, name, member) {
            buffer_add_text(out, separator);
            add_scalar(out, name, "_-./");
            buffer_add_text(out, ": ");
            yaml_add_value(out, member);
            separator = ", ";
        }
        buffer_add_text(out, "}");
    } else if (json_is_array(value)) {
        buffer_add_text(out, "[");
        for (size_t i = 0; i < json_array_size(value); i++) {
            buffer_add_text(out, i ? ", " : "");
            yaml_add_value(out, json_array_get(value, i));
        }
        buffer_add_text(out, "]");
    } else {
        char *text = jdump(value);
        buffer_add_text(out, text);
        free(text);
    }
}

void yaml_add_prose(struct buffer *out, const char *text, size_t most)
{
    size_t start = out->len;
    bool gap = false;
    for (size_t left = strlen(text); left;) {
        size_t size = utf8_length(text, left);
        if (!size || *text == ' ' || is_unsafe(code_point(text, size))) {
            gap = out->len > start;
        } else if (out->len - start >= most) {
            buffer_add_text(out, "...");
            return;
        } else {
            buffer_printf(out, "%s%.*s", gap ? " " : "", (int)size, text);
            gap = false;
        }
        text += size ? size : 1;
        left -= size ? size : 1;
    }
}
