/* Runs the channelizer on any block of the ring, in any order, so that a call which is reported
 * late catches up by itself and then shares the FFT of the others. One thread for each instance.
 *
 * Blocks last about 40 ms, and are counted from the ring's sample 0. Levels are as if the gain were
 * 0 dB, so that a step of gain is no step in a call. Samples that the ring lacks are zeros. */
#pragma once

#include "dsp/channelizer.h"
#include "features/audio/demod/tuning.h"
#include "features/recordings/calls/cells.h"
#include "receiver/ring.h"

struct band_block {
    int64_t index;
    double time_s;
    bool is_whole;       /* the ring has all its samples */
    bool is_retuned;     /* its samples are of another frequency or rate */
    bool is_overwritten; /* the ring has lost it */
    struct cells cells;  /* under a Hann window of two blocks */
};

/* A channel that keeps its latest block. Starts zeroed, and ends with band_channel_clear. */
struct band_channel {
    struct channel channel;
    float complex *samples;
    size_t count;
    double rate_hz;
};

struct band_reader;

/* Blocks while it builds kernels. Borrows its arguments. The caller owns the result. */
struct band_reader *band_reader_create(const struct opencl_context *opencl, struct ring *ring,
                                       double sample_rate_hz, struct error *err);
/* Accepts NULL. */
void band_reader_destroy(struct band_reader *reader);

double band_reader_rate_hz(const struct band_reader *reader);
double band_reader_block_s(const struct band_reader *reader);
int64_t band_reader_block_of(const struct band_reader *reader, uint64_t sample);
/* The first sample that a block needs, and the one after its last. */
uint64_t band_reader_first_sample(const struct band_reader *reader, int64_t block);
uint64_t band_reader_end_sample(const struct band_reader *reader, int64_t block);
/* Of the cells, while the radio is tuned to `centre_hz`. */
struct bins band_reader_axis(const struct band_reader *reader, double centre_hz);

/* As channelizer_tune. */
void band_reader_tune(const struct band_reader *reader, struct band_channel *channel,
                      enum channel_width width, double offset_hz, double low_hz, double high_hz);
/* For a demodulator, while the radio is tuned to `centre_hz`. */
void band_reader_tune_for(const struct band_reader *reader, struct band_channel *channel,
                          const struct tuning *tuning, double centre_hz);
void band_channel_clear(struct band_channel *channel);

/* Fills the channels, each a struct channel in a band_channel. NULL after a failure. The result,
 * which the next two functions refer to, is valid until the next call. */
const struct band_block *band_reader_read(struct band_reader *reader, double centre_hz,
                                          int64_t index, GPtrArray *channels, struct error *err);
/* The strongest line within `reach_hz` of a frequency. */
double band_reader_find_line_hz(const struct band_reader *reader, double near_hz, double reach_hz);
/* No call has its carrier at the centre, so what is there is the radio's DC offset. It is taken out
 * of all later blocks. A running estimate would take out a carrier too. */
void band_reader_learn_dc(struct band_reader *reader);
