/* Says what a transmission is, from a cut of its band. Pure functions, for any thread. */
#pragma once

#include <complex.h>
#include <stddef.h>

#include "features/events/identify/findings.h"

enum {
    IDENTIFY_MAX_SAMPLES = 1 << 18 /* any more are ignored, which bounds the work */
};

/* The cut that identify() works best on. It copes with any other that holds the signal. */
struct identify_needs {
    double sample_rate_hz; /* at least, if the receiver has that much; up to twice it is fine */
    double passband_hz;    /* the whole width that should be flat */
    double margin_s;       /* before the start and after the end; they show the noise */
    double duration_s;     /* of a longer event, this much from its start is enough */
};

struct identify_needs identify_needs(double bandwidth_hz, double duration_s);

struct identify_input {
    const float complex *samples; /* at any scale; borrowed */
    size_t count;
    double sample_rate_hz;
    double center_hz; /* of the cut, at the antenna */
    /* The event, as the detector saw it. Other signals in the cut are filtered out by these. */
    double frequency_hz, bandwidth_hz;
    double start_s, duration_s; /* from the cut's first sample; may reach beyond either end */
};

/* Never gives MODULATION_NONE. Takes a few milliseconds at most. */
struct findings identify(const struct identify_input *input);
