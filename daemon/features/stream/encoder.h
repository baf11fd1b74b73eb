/* Writes the stream's binary frames, as docs/api.md describes them. A packed level is within about
 * 0.25 dB of the truth, with no upper limit, and each frame decodes alone. One thread at a time for
 * each instance. */
#pragma once

#include <glib.h>

#include "base/frame.h"
#include "features/stream/view.h"

enum {
    ENCODER_FLAGS_OFFSET = 3
};

struct encoder;

/* The caller owns the result. */
struct encoder *encoder_create(void);
/* Accepts NULL. */
void encoder_destroy(struct encoder *encoder);

/* Both results are the encoder's, and valid until its next call. */

/* `mean` and `peak` hold linear power for info->bins, or are NULL for a trace left out. */
const GByteArray *encoder_write_traces(struct encoder *encoder, enum view_encoding encoding,
                                       const struct frame_info *info, uint32_t sequence,
                                       const float *mean, const float *peak);

/* Merged columns take the maximum at each level, so that a narrow signal stays visible. */
const GByteArray *encoder_write_density(struct encoder *encoder, const struct frame *frame,
                                        const struct bins_selection *columns, uint32_t sequence);
