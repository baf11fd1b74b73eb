/* Makes requests with a wrong token wait, longer for each try from the same address. The right
 * token never comes here, so nobody can lock the owner out. Loop thread. */
#pragma once

#include <uv.h>

#include "base/error.h"
#include "http/request.h"

struct penalties;

/* The caller owns the result. Close it after the server, and destroy it once the loop has drained.
 */
struct penalties *penalties_create(uv_loop_t *loop);
void penalties_close(struct penalties *penalties);
void penalties_destroy(struct penalties *penalties);

/* Defers the request, and later passes it to `resume`. Fails with ERROR_LIMIT if too many wait. */
bool penalties_hold(struct penalties *penalties, struct net_request *request, const char *address,
                    void (*resume)(void *context, struct net_request *request), void *context,
                    struct error *err);

/* A handshake cannot be held. Instead, its address may not try again for the same time. */
void penalties_bar(struct penalties *penalties, const char *address);
bool penalties_is_barred(const struct penalties *penalties, const char *address);
