/* How the decoders are doing. Any thread. */
#pragma once

#include "features/decoders/decoders.h"

/* As openapi.json describes it. The caller owns the result. */
cJSON *decoders_describe(struct decoders *decoders);
