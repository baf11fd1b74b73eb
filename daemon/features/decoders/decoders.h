/* Hands transmissions to other programs, such as rtl_433, and reads their messages. Threads
 * and processes start only once there is work. Any thread. */
#pragma once

#include <complex.h>

#include "app/feature.h"

/* A longer cut is decoded up to here, or up to about 8 million samples. */
#define DECODERS_MAX_CUT_S 30.0

/* A transmission, or a group of bursts that belong together. */
struct decoder_signal {
    double frequency_hz;    /* at the antenna; NAN if that is not known */
    double bandwidth_hz;    /* of the signal itself */
    const char *modulation; /* as an event names it; NULL counts as "unknown" */
    double duration_s;      /* so far; only decoders_want reads it, and 0 will do */
};

/* The signal's own band, centred, at any level and any rate. It should hold the gaps between the
 * bursts and, if they can be had, 10 ms or more before and after them. */
struct decoder_cut {
    struct decoder_signal signal;
    const float complex *samples;
    size_t count;
    double sample_rate_hz;
    bool can_wait; /* its source has no clock, so only a decoder's time limit ends the wait */
};

struct decoder_message {
    /* From the cut's first sample to the start of the first burst that carried it, give or take a
     * few milliseconds. NAN from a decoder that does not say: it then belongs to the whole cut. */
    double offset_s;
    const cJSON *fields; /* {decoder, ...}, with text that is valid UTF-8 */
};

/* Always on the same thread of the set. Borrows the messages, of which no two are equal. */
typedef void decoders_callback(void *context, const struct decoder_message *messages, size_t count);

struct decoders;

extern const struct feature decoders_feature;

/* A receiver's own, which lives until the features are destroyed. Loop thread. */
struct decoders *decoders_of(const struct app *app, const struct dispatcher *dispatcher);

/* For a command, which should take the setting "decoders". With `is_lossless`, decoders_submit
 * waits for room. The caller owns the result. */
struct decoders *decoders_create(const struct receiver_settings *settings, bool is_lossless);
/* Accepts NULL. Cancels what waits, and ends the processes. */
void decoders_destroy(struct decoders *decoders);

/* Whether any decoder would take it now, so that a cut is worth keeping. */
bool decoders_want(struct decoders *decoders, const struct decoder_signal *signal);

/* Copies the cut. After true, `done` is called exactly once, usually within milliseconds. Unless
 * the set is lossless or the cut can wait, that is within about 1.5 s, whatever a decoder does.
 * After false, never: no decoder wants it, or too much is waiting, which is counted. */
bool decoders_submit(struct decoders *decoders, const struct decoder_cut *cut,
                     decoders_callback *done, void *context);

/* Waits until every cut has had its callback. Not on the loop, except to close. */
void decoders_drain(struct decoders *decoders);
/* The same, but what is undecoded after a moment gets no messages, and later cuts are refused. Call
 * it before freeing what the callbacks use. */
void decoders_close(struct decoders *decoders);
