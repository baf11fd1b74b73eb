/* The receivers, and the settings that they run under. Loop thread. */
#pragma once

#include "app/dispatcher.h"
#include "settings/layered_config.h"

struct receiver_list;

/* Takes the config, also when it fails. *receivers is set either way: close and destroy it. */
bool receiver_list_create(uv_loop_t *loop, struct layered_config *config,
                          struct receiver_list **receivers, struct error *err);
/* In this order. Both block. */
bool receiver_list_open_device(struct receiver_list *receivers, struct error *err);
bool receiver_list_start(struct receiver_list *receivers, struct error *err);
/* Closes the sources, which blocks. Destroy once the loop has drained; that waits for kernel
 * builds. */
void receiver_list_close(struct receiver_list *receivers);
void receiver_list_destroy(struct receiver_list *receivers);

/* As asked for. Valid until the next receiver_list_adopt. */
const struct settings *receiver_list_settings(const struct receiver_list *receivers);
const struct layered_config *receiver_list_config(const struct receiver_list *receivers);
/* Rises when the bookmarks or the band plan change. */
uint64_t receiver_list_lists_version(const struct receiver_list *receivers);
const struct opencl_context *receiver_list_opencl(const struct receiver_list *receivers);
/* In the order of the settings' receivers. */
struct dispatcher *receiver_list_dispatcher(const struct receiver_list *receivers, size_t index);
/* NULL if there is no such receiver. */
struct dispatcher *receiver_list_find(const struct receiver_list *receivers, const char *id);

/* The settings in force, with each source's own values filled in, for printing. The caller owns the
 * result. */
cJSON *receiver_list_config_json(const struct receiver_list *receivers, bool is_owner);

/* The settings after a merge patch, checked against the sources. The caller owns the result, until
 * it passes it to receiver_list_adopt. */
struct layered_config *receiver_list_propose(struct receiver_list *receivers, const cJSON *patch,
                                             struct error *err);
/* The spectrum_params of the pipelines that a proposed config would need built. The caller owns the
 * result.
 */
GArray *receiver_list_new_pipelines(struct receiver_list *receivers,
                                    const struct layered_config *config);
/* Whether settings read anew can be adopted without a restart. */
bool receiver_list_check_reload(struct receiver_list *receivers,
                                const struct layered_config *config, struct error *err);
void receiver_list_adopt(struct receiver_list *receivers, struct layered_config *config);
