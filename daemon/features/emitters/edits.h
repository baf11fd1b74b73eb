/* The owner's decisions. Each takes a request's body as openapi.json has it, and fails with
 * ERROR_INVALID, ERROR_NOT_FOUND or ERROR_CONFLICT without changing anything. Any thread. */
#pragma once

#include "features/emitters/inventory.h"

bool inventory_change(struct inventory *inventory, uint64_t id, const cJSON *body,
                      struct error *err);
/* Merges or splits. Sets *id to the merged emitter, or to the one that was split off. */
bool inventory_regroup(struct inventory *inventory, uint64_t *id, const cJSON *body,
                       struct error *err);
bool inventory_delete(struct inventory *inventory, uint64_t id, struct error *err);
