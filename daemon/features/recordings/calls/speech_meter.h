/* Tells speech from data and from an empty carrier, by their sound. In doubt it says speech, since
 * a lost call is worse than a needless file. Plain data; one thread.
 *
 * Speech has a pitch and a high crest. Data has no pitch, keeps near its peaks, and is as loud in
 * one block as in the next. A tone has a pitch too, and is kept unless it only leads into data. */
#pragma once

#include "features/audio/demod/sound.h"

enum sound_kind {
    SOUND_SPEECH,
    SOUND_TONE,
    SOUND_DATA,
    SOUND_OTHER,
    SOUND_KINDS,
};

enum {
    SPEECH_METER_LEVELS = 80
};

/* Starts zeroed. */
struct speech_meter {
    /* Blocks that had sound from 300 Hz up: in all, and by its level in dB under full scale. */
    unsigned counts[SOUND_KINDS], by_level[SPEECH_METER_LEVELS][SOUND_KINDS];
    double last_db, sum_db, sum_of_squares;
};

/* For blocks in which the station was on throughout. */
void speech_meter_add(struct speech_meter *meter, const struct sound *sound);
bool speech_meter_is_speech(const struct speech_meter *meter);
