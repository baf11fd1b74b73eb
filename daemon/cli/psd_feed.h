/* Runs a whole recording through the spectrum pipeline, as fast as the device allows. Main thread.
 *
 * On a CPU several threads take turns to read a batch, and each transforms its own while that is
 * still in its core's cache. */
#pragma once

#include "dsp/spectrum.h"
#include "source/file/recording.h"

/* With ffts_per_frame UINT64_MAX, on_result may be called for several parts of the recording, in no
 * order, on any one thread at a time. Gives the number of samples read. */
bool psd_feed(struct recording *recording, const char *device, struct spectrum_config config,
              uint64_t *samples, struct error *err);
