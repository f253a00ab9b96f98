/* Whole files and folders. */
#pragma once

#include "support/buffer.h"
#include "support/error.h"

#include <stdio.h>

/* Adds the file to `out`. A file of more than `cap` bytes is an error. */
bool file_read(const char *path, size_t cap, struct buffer *out, struct error *err);
/* Opens a new file for writing. One that exists is an error: nothing is ever overwritten. */
FILE *file_create(const char *path, struct error *err);
/* Closes a new file. If any write failed, that is reported and the file is removed, so that a part
 * neither passes for the whole nor stands in the way of the next try. */
bool file_finish(FILE *file, const char *path, struct error *err);
/* Makes a folder and its parents. It may exist already only if it is empty. */
bool folder_create(const char *path, struct error *err);
/* Removes a folder and all in it, following no links. */
void folder_remove(const char *path);
