/* A small spectrogram of one burst. Any thread. */
#pragma once

#include "features/events/event_hooks.h"

enum {
    PICTURE_COLUMNS = 96,
    PICTURE_ROWS = 24,
    PICTURE_RANGE_DB = 40,
};

struct picture {
    double duration_s, start_hz, stop_hz;
    double snr_db;                                  /* of the event */
    uint8_t levels[PICTURE_ROWS * PICTURE_COLUMNS]; /* as in the API */
};

/* NULL if the cut is too short. The caller frees the result with g_free. */
struct picture *picture_make(const struct event *event, const struct findings *findings,
                             const struct event_cut *cut);
/* The caller owns the result. */
cJSON *picture_to_json(const struct picture *picture);
/* Fails unless it has this size. */
bool picture_from_json(struct picture *picture, const cJSON *json);
