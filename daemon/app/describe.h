/* A receiver, as routes, the stream and systemd are told of it. The caller owns each result.
 * Loop thread. */
#pragma once

#include <cJSON.h>

#include "app/app.h"

/* {state, error, samples_dropped, sweep} */
cJSON *describe_state(const struct receiver_status *status, bool is_owner);
cJSON *describe_capabilities(const struct dispatcher *dispatcher);
/* Adds the error's text, or `instead` if that is not NULL; or null for ERROR_NONE. */
void describe_error(cJSON *object, const char *key, const struct error *err, const char *instead);
/* What the last reload did not apply, as a clause, or NULL. */
char *describe_reload(const struct app *app);
/* Appends "running at 100 MHz, 0 samples lost", or the state and its reason. */
void describe_in_words(GString *text, const struct dispatcher *dispatcher,
                       const struct receiver_status *status);
