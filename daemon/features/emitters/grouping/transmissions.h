/* Gathers bursts into transmissions, and has their profiles learn from each as it ends. Under the
 * inventory's lock. */
#pragma once

#include "features/emitters/catalog.h"

/* Returns the profile that has the burst. `messages` is an array, or NULL. */
struct profile *transmissions_add(struct inventory *inventory, const struct burst *burst,
                                  const cJSON *messages);
/* Ends those that no burst can follow by that time. */
void transmissions_close(struct inventory *inventory, double time_s);
/* Learns from a burst that is a whole transmission. The profile may be freed. */
void transmissions_add_whole(struct inventory *inventory, struct profile *profile,
                             const struct burst *burst, bool is_live);

/* Follows a profile's redirects, those by time only if `is_stored`. */
struct profile *transmissions_redirect(const struct inventory *inventory, struct profile *profile,
                                       const struct burst *burst, bool is_stored);
