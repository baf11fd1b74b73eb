/* Groups rises into episodes. Rises that touch are one, as a drifting signal's are, unless a short
 * wide one crosses a long narrow one. So are those that begin and end together anywhere in the
 * band, as harmonics do, unless chance explains it, and a signal and its sidebands. Pure
 * functions. */
#pragma once

#include "features/history/search/rises.h"

/* An episode stands at least this far over the usual level, and one of 3 dB is found. */
#define EPISODE_MIN_RISE_DB 2.5

struct episode {
    double time_s, duration_s;
    double start_hz, stop_hz;
    double strongest_hz, bin_hz;
    struct frequency_range strongest_band;     /* of its strongest rise */
    float peak_db, level_db, rise_db, gain_db; /* as in struct rise */
    float row_s;
    uint32_t lines;    /* separate bands that it fills at once */
    double spacing_hz; /* between them if there are three or more, evenly spaced; else NAN */
    uint32_t setup;    /* tells apart the tunings of one search */
    bool drifts, is_cut, is_bound;
};

/* Appends to an array of episode. `signals` holds steady_signal, behind
 * which a drifting rise may pass. Rises of one band that are at most `join_s` apart are joined. */
void episodes_group(const GArray *rises, const struct bins *columns, const GArray *signals,
                    double join_s, double searched_s, GArray *episodes);

/* Which kind of bound its length is, in the words of band_bound_name, or NULL. */
static inline const char *episode_bound_name(const struct episode *episode)
{
    static const char *const names[] = {NULL, "lower", "upper", "approximate"};
    return names[episode->is_cut + 2 * episode->is_bound];
}
