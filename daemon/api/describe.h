/* JSON about a receiver that both routes and the stream give. The caller owns each result.
 * Loop thread. */
#pragma once

#include <cJSON.h>

#include "api/hub.h"

/* {state, error, samples_dropped} */
cJSON *describe_state(const struct receiver_status *status, bool is_owner);
cJSON *describe_capabilities(const struct hub *hub);
