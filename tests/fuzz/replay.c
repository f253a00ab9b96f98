/* Stands in for libFuzzer: gives the target each file of a folder. */
#include "tests/fuzz/fuzz.h"

#include "support/file.h"

#include <glob.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    assert(argc == 2);
    char *pattern = xformat("%s/*", argv[1]);
    glob_t found;
    assert(glob(pattern, 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct buffer input = { 0 };
        struct error err;
        fprintf(stderr, "%s\n", found.gl_pathv[i]);
        assert(file_read(found.gl_pathv[i], BODY_CAP, &input, &err));
        /* With no byte to spare, so that reading past the end is seen. */
        uint8_t *exact = memcpy(xmalloc(input.len), buffer_text(&input), input.len);
        LLVMFuzzerTestOneInput(exact, input.len);
        free(exact);
        buffer_release(&input);
    }
    globfree(&found);
    free(pattern);
    return 0;
}
