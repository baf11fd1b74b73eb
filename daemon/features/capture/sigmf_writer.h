/* A clip's SigMF metadata. Any thread. */
#pragma once

#include "base/json.h"
#include "features/capture/iq_segment.h"

/* For segments of one sample rate. The caller owns the result. */
cJSON *clip_meta(const struct clip *clip, guint first_segment, guint end_segment);
/* IQ_UNKNOWN unless it is one that clip_meta writes. Accepts NULL. */
enum iq_format clip_meta_format(const cJSON *meta);
