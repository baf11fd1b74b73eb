/* The whole server: receivers, routes and streams on one loop, from whose thread it is used. */
#pragma once

#include <uv.h>

#include "settings/stack.h"

struct api;

/* Takes the stack, listens, and starts the receivers; blocks until they are ready. *api is set even
 * after a failure: close it, run the loop until it drains, then destroy it. */
bool api_open(uv_loop_t *loop, struct settings_stack *stack, struct api **api, struct error *err);
void api_close(struct api *api);
void api_destroy(struct api *api);

const char *api_address(const struct api *api);
const char *api_token(const struct api *api);
const char *api_device_name(const struct api *api);
