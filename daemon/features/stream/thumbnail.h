/* A receiver's last few coarse rows, for an overview of many. It follows the frames only while
 * somebody keeps asking, and all who ask share it. Loop thread. */
#pragma once

#include "app/route.h"

enum {
    THUMBNAIL_BINS = 256,
    THUMBNAIL_ROWS = 4,
};

/* Starts as {0}. */
struct thumbnail {
    struct subscriber subscriber;
    double asked_s; /* monotonic */

    struct frame_info info; /* of the last frame */
    struct bins_selection selection;
    double begun_s, summed_s; /* of the row under way; the first is monotonic */
    float sums[THUMBNAIL_BINS], peaks[THUMBNAIL_BINS];

    uint8_t trace[THUMBNAIL_BINS];
    struct {
        double ended_s; /* monotonic; 0 if there is none */
        uint8_t peaks[THUMBNAIL_BINS];
    } rows[THUMBNAIL_ROWS]; /* oldest first */
};

void thumbnail_close(struct thumbnail *thumbnail);

/* As openapi.json describes it, with the rows that ended after `after_s`, by the monotonic clock.
 * The caller owns the result. */
cJSON *thumbnail_describe(struct thumbnail *thumbnail, struct dispatcher *dispatcher,
                          double after_s);
