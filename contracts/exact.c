#include "contracts/exact.h"

#include "support/json.h"
#include "support/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* A marked number is a NUL and then its digits. A real string that starts with a NUL gets a second
 * one, so that the two never meet. */
static const char mark[] = "\"\\u0000";
enum { MARK_LEN = sizeof(mark) - 1, SAFE_INTEGER_LEN = 18, EXPONENT_LEN_CAP = 10 };

struct number {
    const char *whole, *fraction, *exponent, *end;
    size_t whole_len, fraction_len;
};

static size_t count_digits(const char *at, const char *end)
{
    size_t count = 0;
    while (at + count < end && isdigit((unsigned char)at[count]))
        count++;
    return count;
}

/* Reads the JSON number that starts at `at`. */
static bool read_number(const char *at, const char *end, struct number *number)
{
    at += at < end && *at == '-';
    *number = (struct number){ .whole = at, .whole_len = count_digits(at, end), .fraction = at };
    number->end = at + number->whole_len;
    if (!number->whole_len || (*at == '0' && number->whole_len > 1))
        return false;
    at = number->end;
    if (at < end && *at == '.') {
        number->fraction = ++at;
        number->fraction_len = count_digits(at, end);
        if (!number->fraction_len)
            return false;
        at += number->fraction_len;
    }
    if (at < end && (*at == 'e' || *at == 'E')) {
        number->exponent = ++at;
        at += at < end && (*at == '+' || *at == '-');
        size_t digits = count_digits(at, end);
        if (!digits)
            return false;
        at += digits;
    }
    number->end = at;
    return true;
}

static const char *string_end(const char *quote, const char *end)
{
    for (const char *at = quote + 1; at < end; at++) {
        if (*at == '"')
            return at + 1;
        at += *at == '\\' && at + 1 < end;
    }
    return end;
}

static bool is_marked(const char *at, const char *end)
{
    return end - at >= MARK_LEN && memcmp(at, mark, MARK_LEN) == 0;
}

static bool add_marks(struct buffer *out, const char *at, const char *end)
{
    const char *copied = at;
    while (at < end) {
        const char *next = at + 1;
        bool needs_mark = false;
        if (*at == '"') {
            next = string_end(at, end);
            needs_mark = is_marked(at, end);
        } else if (*at == '-' || isdigit((unsigned char)*at)) {
            struct number number;
            if (!read_number(at, end, &number))
                return false;
            next = number.end;
            needs_mark = number.fraction_len || number.exponent || next - at > SAFE_INTEGER_LEN;
        }
        if (needs_mark) {
            bool quoted = *at == '"';
            buffer_add(out, copied, at - copied);
            buffer_add_text(out, mark);
            buffer_add(out, at + quoted, next - at - quoted);
            buffer_add_text(out, quoted ? "" : "\"");
            copied = next;
        }
        at = next;
    }
    buffer_add(out, copied, end - copied);
    return true;
}

static json_t *parse(const char *data, size_t len, size_t flags)
{
    size_t bom = bom_length(data, len);
    struct buffer marked = { 0 };
    json_t *value = NULL;
    if (len > bom && add_marks(&marked, data + bom, data + len))
        value = json_loadb(marked.data, marked.len, JSON_DECODE_ANY | JSON_ALLOW_NUL | flags, NULL);
    buffer_release(&marked);
    return value;
}

json_t *exact_parse(const char *data, size_t len)
{
    return parse(data, len, 0);
}

json_t *exact_parse_lossless(const char *data, size_t len)
{
    return parse(data, len, JSON_REJECT_DUPLICATES);
}

void exact_dump(struct buffer *out, const json_t *value)
{
    char *text = jdump(value);
    const char *end = text + strlen(text), *copied = text;
    for (const char *at = text, *next; (at = strchr(at, '"')); at = next) {
        next = string_end(at, end);
        if (!is_marked(at, end))
            continue;
        bool is_number = at[MARK_LEN] != '\\';
        buffer_add(out, copied, at - copied + !is_number);
        buffer_add(out, at + MARK_LEN, next - at - MARK_LEN - is_number);
        copied = next;
    }
    buffer_add(out, copied, end - copied);
    free(text);
}

const char *exact_number(const json_t *value)
{
    const char *text = json_string_value(value);
    return json_string_length(value) > 1 && !text[0] && text[1] ? text + 1 : NULL;
}

bool number_canonical(struct buffer *out, const char *text, size_t len)
{
    struct number number;
    if (!read_number(text, text + len, &number) || number.end != text + len)
        return false;
    long long exponent = 0;
    if (number.exponent) {
        size_t exponent_len = number.end - number.exponent;
        if (exponent_len > EXPONENT_LEN_CAP) {
            buffer_add(out, text, len);
            return true;
        }
        char spelled[EXPONENT_LEN_CAP + 1] = "";
        memcpy(spelled, number.exponent, exponent_len);
        exponent = strtoll(spelled, NULL, 10);
    }
    struct buffer digits = { 0 };
    buffer_add(&digits, number.whole, number.whole_len);
    buffer_add(&digits, number.fraction, number.fraction_len);
    size_t first = strspn(digits.data, "0"), last = digits.len;
    while (last > first && digits.data[last - 1] == '0')
        last--;
    if (first == last) {
        buffer_add_text(out, "0");
    } else {
        buffer_add(out, text, *text == '-');
        buffer_add(out, digits.data + first, last - first);
        buffer_printf(out, "e%lld", exponent + (long long)number.whole_len - (long long)last);
    }
    buffer_release(&digits);
    return true;
}
