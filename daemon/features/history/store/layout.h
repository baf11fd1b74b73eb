/* How the history is divided, in time and in frequency. Plain data; any thread.
 *
 *   grid   A set of evenly spaced bins: one tuning, sweep or imported log, at one gain, in one run
 *          (runs.h).
 *   tier   A resolution in time, whose *slots* are history_tier_s long. A grid's rows enter at one
 *          tier, and are merged into each coarser one: peaks by their maximum, and means in linear
 *          power, weighted by the time observed.
 *   zoom   A resolution in frequency. A grid of over ZOOM_MAX_BINS is also kept merged by 4, 16
 *          and 64, as far as it takes to get under that.
 *   tile   TILE_ROWS slots of one tier, counted from 1970.
 *   strip  Up to STRIP_BINS bins of one zoom.
 *   chunk  Rows of one tile, grid and strip: the unit that is compressed and stored.
 *
 * Rows follow the wall clock. Time without samples and frequencies that were not tuned are gaps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/bins.h"

enum {
    HISTORY_MAX_BINS = 1 << 18,
    HISTORY_MAX_ROW_S = 86400,
    HISTORY_TIERS = 9,

    TILE_ROWS = 60, /* a whole number of the next tier's rows */
    STRIP_BINS = 2048,
    ZOOM_SHIFT = 2,         /* each zoom merges four bins of the one before */
    ZOOM_MAX_BINS = 4096,   /* in the coarsest zoom */
    STRIPS_PER_ZOOM = 1000, /* strips are numbered zoom * this + index */
};

/* The length of a slot in each tier. */
extern const int64_t history_tier_s[HISTORY_TIERS];

/* How a grid's shares (shares.h) were found. The values are stored. */
enum occupancy_basis {
    OCCUPANCY_NONE,    /* it has none, being of format 1 or merged for a slow link */
    OCCUPANCY_TIMED,   /* from all samples */
    OCCUPANCY_SAMPLED, /* from whole sweeps or rows of a log, each of which was busy or not */
};

struct history_grid {
    struct bins bins;
    double noise_bandwidth_hz;
    bool is_imported;
    int tier;                       /* the finest that it has */
    double gain_db, calibration_db; /* NAN where unknown */
    enum occupancy_basis basis;
    int64_t run; /* for an import, a hash of the log's first line; 0 in format 1 */
};

/* A row covers exactly this interval, in any tier, and is kept in the slot where that starts. */
struct row_time {
    int64_t start_s; /* UTC */
    uint32_t duration_s;
    float observed_s; /* its weight in a mean */
};

static inline int64_t row_time_end_s(const struct row_time *time)
{
    return time->start_s + time->duration_s;
}

/* Rounds down, also before 1970. */
static inline int64_t history_divide(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

int64_t history_tile_of(int tier, int64_t time_s);
/* The coarsest tier whose slots are no longer than the row. */
int history_tier_for(uint32_t duration_s);

int history_grid_compare(const struct history_grid *a, const struct history_grid *b);
/* All the bins, merged to fit HISTORY_MAX_BINS. */
struct bins_selection history_select_bins(const struct bins *bins);
unsigned history_zooms(uint32_t bins);
uint32_t history_zoom_bins(uint32_t bins, unsigned zoom);
/* The number of bins in the strip; 0 if a grid of `bins` has no such strip. */
uint32_t history_strip_bins(uint32_t bins, int64_t strip);
