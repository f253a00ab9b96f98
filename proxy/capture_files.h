/* retrytrap's side of the files in preload/capture_shared.h. */
#pragma once

#include "preload/capture_shared.h"
#include "proxy/network.h"

struct capture_files;

/* Makes them in `folder`. NULL and err on failure. */
struct capture_files *capture_files_new(const char *folder, const struct network *network,
                                        struct error *err);
void capture_files_free(struct capture_files *files);
/* Lends the note of the name that was last resolved to this address, in lower case; or NULL. */
const struct name_note *capture_files_name(struct capture_files *files,
                                           const struct in6_addr *address);
