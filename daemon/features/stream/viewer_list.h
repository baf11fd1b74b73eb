/* Everyone connected to a stream: admits viewers within the limits, and keeps them told of their
 * receiver's config and state. Loop thread. */
#pragma once

#include "app/receiver_list.h"
#include "http/auth.h"
#include "http/websocket.h"

struct audience;

/* Borrows the station. The caller owns the result. */
struct audience *audience_create(uv_loop_t *loop, struct station *station);
/* Call once every viewer has left and the loop has drained. */
void audience_destroy(struct audience *audience);

/* Fails with ERROR_LIMIT. */
bool audience_has_room(const struct audience *audience, const struct guard_client *client,
                       struct error *err);
/* Fails likewise. The result is the owner for the three socket handlers below. */
void *audience_admit(struct audience *audience, struct hub *hub, const struct guard_client *client,
                     struct error *err);
void audience_on_open(void *owner, struct net_socket *socket);
void audience_on_message(void *owner, const char *bytes, size_t size, bool is_text);
void audience_on_close(void *owner);

/* Takes the JSON and sends it to a receiver's viewers. Returns how many were too far behind. */
size_t audience_offer(struct audience *audience, const struct hub *hub, cJSON *json);

/* Closes every socket, so that each viewer has to be admitted again. */
void audience_dismiss(struct audience *audience, const char *reason);

unsigned audience_size(const struct audience *audience);
uint64_t audience_frames_skipped(const struct audience *audience, const struct hub *hub);
