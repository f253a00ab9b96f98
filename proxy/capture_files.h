/* retrytrap's side of the files in preload/capture_shared.h. */
#pragma once

#include "proxy/network.h"

#include <netinet/in.h>

struct capture_files;

/* Makes them in `folder`. NULL and err on failure. */
struct capture_files *capture_files_new(const char *folder, const struct network *network,
                                        struct error *err);
void capture_files_free(struct capture_files *files);
/* Lends the name, in lower case, that a process last resolved to this address; or NULL. */
const char *capture_files_name(struct capture_files *files, const struct in6_addr *address);
