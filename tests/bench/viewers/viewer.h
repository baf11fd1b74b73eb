/* The least of a WebSocket client that can count frames, so that a thousand cost little. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "base/error.h"

/* What all viewers together have received. */
struct totals {
    uint64_t frames, bins, bytes, frames_missed, frames_with_lost_samples;
    GArray *latencies_s; /* of double, one for each frame */
};

struct viewer {
    int fd;
    GByteArray *unparsed;
    bool is_upgraded, has_view, has_frame;
    uint32_t sequence;
    uint64_t frames;
};

/* Connects to 127.0.0.1 and asks for the stream of the receiver `main`. */
bool viewer_open(struct viewer *viewer, uint16_t port, struct error *err);
/* Takes what has arrived. Sends `view` once the handshake is through. */
bool viewer_read(struct viewer *viewer, const char *view, struct totals *totals, struct error *err);
bool viewer_send(const struct viewer *viewer, const char *view, struct error *err);
void viewer_close(struct viewer *viewer);
