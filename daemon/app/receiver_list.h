/* The receivers, and the settings that they run under. Loop thread. */
#pragma once

#include "app/dispatcher.h"
#include "settings/layered_config.h"

struct station;

/* Takes the stack, also when it fails. *station is set either way: close and destroy it. */
bool station_create(uv_loop_t *loop, struct settings_stack *stack, struct station **station,
                    struct error *err);
/* In this order. Both block. */
bool station_open_device(struct station *station, struct error *err);
bool station_start(struct station *station, struct error *err);
/* Closes the sources, which blocks. Destroy once the loop has drained; that waits for kernel
 * builds. */
void station_close(struct station *station);
void station_destroy(struct station *station);

/* As asked for. Valid until the next station_adopt. */
const struct settings *station_settings(const struct station *station);
const struct settings_stack *station_stack(const struct station *station);
/* Rises when the bookmarks or the band plan change. */
uint64_t station_lists_edition(const struct station *station);
const struct compute *station_compute(const struct station *station);
/* In the order of the settings' receivers. */
struct hub *station_hub(const struct station *station, size_t index);
size_t station_index_of(const struct station *station, const struct hub *hub);
/* NULL if there is no such receiver. */
struct hub *station_find_hub(const struct station *station, const char *id);

/* The settings in force, with each source's own values filled in, for printing. The caller owns the
 * result. */
cJSON *station_config_json(const struct station *station, bool is_owner);

/* The settings after a merge patch, checked against the sources. The caller owns the result, until
 * it passes it to station_adopt. */
struct settings_stack *station_propose(struct station *station, const cJSON *patch,
                                       struct error *err);
/* The recipes of the pipelines that a proposed stack would need built. The caller owns the result.
 */
GArray *station_new_pipelines(struct station *station, const struct settings_stack *stack);
/* Whether settings read anew can be adopted without a restart. */
bool station_check_reload(struct station *station, const struct settings_stack *stack,
                          struct error *err);
void station_adopt(struct station *station, struct settings_stack *stack);
