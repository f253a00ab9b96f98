#include "support/json.h"

#include "support/text.h"

#include <stdlib.h>
#include <string.h>

json_t *jstring_bytes(const char *data, size_t len)
{
    json_t *string = json_stringn(len ? data : "", len);
    if (string)
        return string;
    struct buffer valid = { 0 };
    for (size_t at = 0; at < len;) {
        size_t size = utf8_length(data + at, len - at);
        buffer_add(&valid, size ? data + at : "\xef\xbf\xbd", size ? size : 3);
        at += size ? size : 1;
    }
    string = json_stringn(valid.data, valid.len);
    buffer_release(&valid);
    return string;
}

json_t *jstring(const char *text)
{
    return text ? jstring_bytes(text, strlen(text)) : json_null();
}

json_t *jstring_adopt(char *text)
{
    json_t *string = jstring(text);
    free(text);
    return string;
}

json_t *jformat(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvformat(format, args);
    va_end(args);
    return jstring_adopt(text);
}

json_t *jparse(const char *data, size_t len)
{
    size_t bom = bom_length(data, len);
    return len ? json_loadb(data + bom, len - bom, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL) : NULL;
}

char *jdump(const json_t *value)
{
    return allocated(json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)));
}

const char *jget_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

json_int_t jget_int(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

bool jget_bool(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_true(value);
}

bool jget_is(const json_t *object, const char *key, const char *text)
{
    return text_equal(jget_text(object, key), text);
}

bool jarray_has(const json_t *array, const char *text)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (text_equal(json_string_value(json_array_get(array, i)), text))
            return true;
    return false;
}
