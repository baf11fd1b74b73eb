/* Accumulates any number of spectra, in fixed memory, into the grid of a plot. When the rows run
 * out, pairs of them merge by their maximum. One thread for each instance. */
#pragma once

#include "plot/plot.h"

struct spectrogram;

/* The caller owns the result. */
struct spectrogram *spectrogram_create(size_t bins);
/* Accepts NULL. */
void spectrogram_destroy(struct spectrogram *spectrogram);

/* `power` is linear. */
void spectrogram_add(struct spectrogram *spectrogram, const float *power);

/* Borrowed until the next call. `duration_s` is the time that all the spectra span. */
struct plot_grid spectrogram_grid(const struct spectrogram *spectrogram, double duration_s);
