/* Changes of settings, one at a time: each is checked, saved off the loop, and only then applied,
 * so that what runs is what a restart would bring back. Loop thread. */
#pragma once

#include "api/station.h"

struct config_changes;

/* Borrows the station. The caller owns the result. */
struct config_changes *config_changes_create(uv_loop_t *loop, struct station *station);
/* Applies nothing more. Destroy once the loop has drained. */
void config_changes_close(struct config_changes *changes);
void config_changes_destroy(struct config_changes *changes);
