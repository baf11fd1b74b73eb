/* Writes one channel from the ring to a capture, piece by piece. Blocks on the disk; the thread of
 * its cutter.
 *
 * The scale fits the peak of the events' first second. If they grow stronger later, a new segment
 * begins with a larger scale. A stronger signal in the margins is clipped, and counted. */
#pragma once

#include "features/capture/capture_dir.h"
#include "receiver/ring_cut.h"

struct channel_writer;

/* The request's anchor is the start of the first event. Fails as ring_cut_open does. Borrows the
 * first three arguments. The caller owns the result. */
struct channel_writer *channel_writer_open(struct channel_cutter *cutter, struct ring *ring,
                                           struct capture_dir *dir,
                                           const struct ring_cut_request *request,
                                           struct error *err);
/* Drops the file unless it was finished. Accepts NULL. */
void channel_writer_destroy(struct channel_writer *writer);
const struct ring_cut_info *channel_writer_get_info(const struct channel_writer *writer);

/* Reads up to `end_sample`. The events are known to last until `events_end`. */
bool channel_writer_advance(struct channel_writer *writer, uint64_t end_sample, uint64_t events_end,
                            struct error *err);
/* Then saves it, with the notes and texts of `about`, whose indices are the ring's. */
bool channel_writer_finish(struct channel_writer *writer, uint64_t end_sample, uint64_t number,
                           const struct iq_capture *about, struct error *err);
