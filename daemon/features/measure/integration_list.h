/* Integrations that go on without a connection, so that a phone may sleep through them. Each is
 * known by a random key. Loop thread. */
#pragma once

#include "features/measure/spectrum_query.h"

/* For struct measure. The caller owns the result, and frees it before the dispatchers. */
GHashTable *integration_list_create(void);

/* Replies with the progress of one, and what the query asks of it so far. */
bool integration_list_reply(const struct request_context *ctx, const char *key,
                            const struct spectrum_query *query, struct error *err);

route_handler route_start_integration, route_get_integration, route_delete_integration;
