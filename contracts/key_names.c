#include "contracts/key_names.h"

#include "support/text.h"

#include <ctype.h>

bool looks_like_key(const char *name)
{
    static const char *const others[] = {
        "paypalrequestid",    "repeatabilityrequestid", "clienttoken",
        "clientrequesttoken", "messagededuplicationid", NULL
    };
    char letters[64];
    size_t len = 0;
    for (; name && *name && len + 1 < sizeof(letters); name++)
        if (isalpha((unsigned char)*name))
            letters[len++] = (char)tolower((unsigned char)*name);
    letters[len] = '\0';
    return strstr(letters, "idempotenc") || word_index(others, letters) >= 0;
}

bool is_usual_key_field(const char *name)
{
    return text_equal(name, "idempotency_key") || text_equal(name, "idempotencyKey");
}
