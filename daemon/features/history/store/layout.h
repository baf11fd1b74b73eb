/* The words that the parts of the store share. Plain data; any thread.
 *
 * A *band* is one grid of bins. Its rows enter at one *tier* of time, and are merged into each
 * coarser one. A wide band is also kept at several *zooms* of frequency. A *tile* is TILE_ROWS
 * slots of one tier, a *strip* is up to STRIP_BINS bins of one zoom, and a *piece* holds rows of
 * one tile and strip. docs/history.md has the whole picture. */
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

/* The length of a slot. */
extern const int64_t history_tier_s[HISTORY_TIERS];

struct history_grid {
    struct bins bins;
    double noise_bandwidth_hz;
    bool is_imported;
    int tier; /* the finest that it has */
};

/* A row stands for exactly this stretch, in any tier, and lives in the slot where that starts. */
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
unsigned history_zooms(uint32_t bins);
uint32_t history_zoom_bins(uint32_t bins, unsigned zoom);
/* How many bins the strip has; 0 if the band has no such strip. */
uint32_t history_strip_bins(uint32_t bins, int64_t strip);
