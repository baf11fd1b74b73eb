/* The reply to a refused patch of the settings. Loop thread. */
#pragma once

#include "app/route.h"

/* As reply_error. Where the error is about one setting, it adds `field`, a JSON Pointer into the
 * config, and `reason`, the message without the key. */
void config_error_reply(const struct app *app, struct http_request *request,
                        const struct error *err);
