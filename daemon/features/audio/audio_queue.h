/* The way between one listener on the event loop and the thread that makes its sound: tunings go
 * one way, and a bounded queue of parcels the other. Each side holds a reference. */
#pragma once

#include "features/audio/ogg_opus.h"

struct parcel {
    GBytes *bytes; /* 16-bit samples, or Ogg pages */
    size_t samples;
    uint32_t sequence;
    float level_dbfs;
    bool is_open, is_silent;
};

void parcel_free(void *parcel);

struct tap;

/* Takes the encoder, which is NULL for plain samples. The caller owns one reference. */
struct tap *tap_create(const struct tuning *tuning, struct ogg_opus *opus);
struct tap *tap_ref(struct tap *tap);
void tap_unref(void *tap);

/* ---- The listener's side ---- */

void tap_retune(struct tap *tap, const struct tuning *tuning);
/* The next parcel, which the caller owns, or NULL. */
struct parcel *tap_take(struct tap *tap);
/* Whether every parcel has been taken and no more will come. `why` has ERROR_NONE at the end of
 * the input. */
bool tap_has_run_dry(struct tap *tap, struct error *why);
void tap_close(struct tap *tap);

/* ---- The studio's side ---- */

bool tap_is_closed(struct tap *tap);
/* Gives the tuning, and returns whether it has changed since the last call. */
bool tap_get_tuning(struct tap *tap, struct tuning *tuning);
/* Returns false if the queue is full and the sound is lost. */
bool tap_put(struct tap *tap, const struct sound *sound);
void tap_finish(struct tap *tap, const struct error *why);
