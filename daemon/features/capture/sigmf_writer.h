/* A capture's SigMF metadata. Any thread. */
#pragma once

#include "base/json.h"
#include "features/capture/iq_capture.h"

/* For segments of one sample rate. The caller owns the result. */
cJSON *iq_capture_meta(const struct iq_capture *capture, guint first_segment, guint end_segment);
/* IQ_UNKNOWN unless it is one that clip_meta writes. Accepts NULL. */
enum iq_format iq_capture_meta_format(const cJSON *meta);
