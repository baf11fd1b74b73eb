/* Integrations that go on without a connection, so that a phone may sleep through them. Each is
 * known by a random key. Loop thread. */
#pragma once

#include "features/measure/spectrum_query.h"

struct kept_integrations;

/* The caller owns the result, and destroys it before the hubs and the budget. */
struct kept_integrations *kept_integrations_create(void);
void kept_integrations_destroy(struct kept_integrations *all);

/* Replies with the progress of one, and the answer to the question so far. */
bool kept_integrations_answer(const struct request_context *ctx, const char *key,
                              const struct question *question, struct error *err);
