/* Everyone connected to a stream: admits viewers within the limits, and keeps them told of their
 * receiver's config and state. Loop thread. */
#pragma once

#include "app/receiver_list.h"
#include "http/auth.h"
#include "http/websocket.h"

struct viewer_list;

/* Borrows the station. The caller owns the result. */
struct viewer_list *viewer_list_create(uv_loop_t *loop, struct receiver_list *receivers);
/* Call once every viewer has left and the loop has drained. */
void viewer_list_destroy(struct viewer_list *viewer_list);

/* Fails with ERROR_LIMIT. */
bool viewer_list_has_room(const struct viewer_list *viewer_list, const struct auth_client *client,
                          struct error *err);
/* Fails likewise. The result is the owner for the three socket handlers below. */
void *viewer_list_admit(struct viewer_list *viewer_list, struct dispatcher *dispatcher,
                        const struct auth_client *client, struct error *err);
void viewer_list_on_open(void *owner, struct websocket *socket);
void viewer_list_on_message(void *owner, const char *bytes, size_t size, bool is_text);
void viewer_list_on_close(void *owner);

/* Takes the JSON and sends it to a receiver's viewers. Returns how many were too far behind. */
size_t viewer_list_offer(struct viewer_list *viewer_list, const struct dispatcher *dispatcher,
                         cJSON *json);

/* Closes every socket, so that each viewer has to be admitted again. */
void viewer_list_dismiss(struct viewer_list *viewer_list, const char *reason);

unsigned viewer_list_size(const struct viewer_list *viewer_list);
uint64_t viewer_list_frames_skipped(const struct viewer_list *viewer_list,
                                    const struct dispatcher *dispatcher);
