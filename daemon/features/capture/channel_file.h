/* The form in which a channel is saved, which is the one that rtl_433 reads best: cu8 at 250 kS/s
 * where the band allows, scaled to fill the 8 bits. Any thread. */
#pragma once

#include <complex.h>

#include "features/capture/iq_capture.h"
#include "receiver/ring_cut.h"

/* The widest that 250 kS/s holds. */
#define CHANNEL_FILE_USUAL_BANDWIDTH_HZ 200e3

double channel_file_rate_hz(double bandwidth_hz, double input_rate_hz);

/* The largest magnitude. */
float channel_file_peak(const float complex *samples, size_t count);
/* A segment's `scale` for samples with that peak. */
double channel_file_scale(double peak);
/* Fills 2 * count bytes, and returns how many samples it clipped. */
size_t channel_file_encode(const float complex *samples, size_t count, double scale,
                           uint8_t *bytes);

/* Describes a cut's output from sample `first` on, which is also its position. */
struct iq_capture_segment channel_file_segment(const struct ring_cut_request *request,
                                               const struct ring_cut_info *info, uint64_t first,
                                               uint64_t count);
