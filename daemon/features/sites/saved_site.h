/* site.json in a remote receiver's folder: its source and its site's last description, so that a
 * hub knows it after a restart while it is away. */
#pragma once

#include <uv.h>

#include "features/sites/protocol.h"

/* Returns the source, which the caller frees, or NULL. Blocks on the disk; any thread. */
char *saved_site_load(const char *folder, struct site_description *description);
/* Copies all, and writes on the loop's pool. Loop thread. */
void saved_site_store(uv_loop_t *loop, const char *folder, const char *source,
                      const struct site_description *description);
