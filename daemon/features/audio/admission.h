/* Who may listen: the receiver must have sound, and the limits must leave room. Loop thread. */
#pragma once

#include "app/route.h"
#include "features/audio/demod/tuning.h"
#include "http/limiter.h"

extern const struct setting_group audio_setting_group;

/* The feature's part in the daemon. A claim's amount is 1 in broadcast FM, and else 0. */
struct admission {
    struct app *app;
    struct limiter *listeners;
};

/* Reads the request's tuning, and checks that it can be served. `format` becomes an index into
 * `formats`, and may be NULL with them. */
bool admission_check(const struct request_context *ctx, struct tuning *tuning,
                     const char *const *formats, int *format, struct error *err);
/* Whether there is room for one more listener in that mode, which the client may already be. */
bool admission_check_mode(const struct admission *admission, const struct auth_client *client,
                          enum mode mode, struct error *err);

unsigned admission_max_listeners(const struct settings *settings);
