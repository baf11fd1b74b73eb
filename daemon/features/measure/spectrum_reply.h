/* Replies to a query about a frame. The text, which can run to millions of numbers, is written off
 * the loop. Loop thread. */
#pragma once

#include "features/measure/spectrum_query.h"

/* Takes the claim, which is held until the reply has gone, and `json`, an object to add to. Takes
 * its own reference to the frame, in which the query's range must select some bins. */
void spectrum_reply_send(struct measure *measure, struct http_request *request,
                         const struct spectrum_query *query, struct frame *frame, cJSON *json,
                         struct claim *claim);
