/* Makes requests with a wrong token wait, longer for each try from the same address. The right
 * token never comes here, so nobody can lock the owner out. Loop thread. */
#pragma once

#include <uv.h>

#include "base/error.h"
#include "http/request.h"

struct auth_throttle;

/* The caller owns the result. Close it after the server, and destroy it once the loop has drained.
 */
struct auth_throttle *auth_throttle_create(uv_loop_t *loop);
void auth_throttle_close(struct auth_throttle *throttle);
void auth_throttle_destroy(struct auth_throttle *throttle);

/* Defers the request, and later passes it to `resume`. Fails with ERROR_LIMIT if too many wait. */
bool auth_throttle_hold(struct auth_throttle *throttle, struct http_request *request,
                        const char *address,
                        void (*resume)(void *context, struct http_request *request), void *context,
                        struct error *err);

/* A handshake cannot be held. Instead, its address may not try again for the same time. */
void auth_throttle_bar(struct auth_throttle *throttle, const char *address);
bool auth_throttle_is_barred(const struct auth_throttle *throttle, const char *address);
