/* Has the repeats of a transmission give one message, however they were grouped for the decoders.
 * A repeat has the same fields and band, and follows within a second. A message that goes on being
 * repeated is given again every 5 s. One thread at a time. */
#pragma once

#include <glib.h>

#include "features/events/event.h"

/* Zeroed to start with. */
struct repeats {
    GQueue recent;
};

void repeats_clear(struct repeats *repeats);

/* The new ones among an event's messages, as many as a record holds, as a JSON array that the
 * caller frees; NULL if there is none. They were last heard at `end_s`. */
char *repeats_filter(struct repeats *repeats, const struct event *event, const cJSON *messages,
                     double end_s);
