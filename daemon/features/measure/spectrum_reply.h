/* Answers a question about a frame. The text, which can run to millions of numbers, is written off
 * the loop. Loop thread. */
#pragma once

#include "features/measure/request_limits.h"
#include "features/measure/spectrum_query.h"

/* Takes the claim, which is held until the reply has gone, and `json`, an object to add the answer
 * to. Takes its own reference to the frame, in which the question's range must select some bins. */
void answer_send(uv_loop_t *loop, struct http_request *request, const struct question *question,
                 struct frame *frame, cJSON *json, struct budget_claim *claim);
