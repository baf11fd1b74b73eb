/* history_fill FOLDER DAYS: records that many days up to now, a row a second, through the daemon's
 * own tiers and default quota. The rows are a dongle's at 2.4 MS/s: noise, stations and bursts. */
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "features/history/store/noise_threshold.h"
#include "features/history/store/quota.h"
#include "features/history/store/rollup.h"
#include "features/history/store/row.h"
#include "features/history/store/shares.h"

enum {
    BINS = 4096,
    FFTS = 1171,      /* in a second, at half overlap */
    POOL_ROWS = 2003, /* drawing each row afresh would take longer than storing it */
    BATCH_ROWS = 10 * TILE_ROWS,
    BURST_BIN = 3000,
    QUOTA_BYTES = 2000000000,
};

static double draw_normal(GRand *random)
{
    return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

/* With a burst, one of its FFTs has a carrier at -20 dBFS. */
static struct history_row *draw_row(GRand *random, bool has_burst)
{
    float mean[BINS], peak[BINS];
    double gain = pow(10, 0.02 * draw_normal(random)), fading = 1;
    for (int bin = 0; bin < BINS; bin++) {
        if (bin % 512 == 0)
            fading = pow(10, 0.15 * draw_normal(random));
        double level = 1e-8 / (1 + pow((bin - 2048) / 1900.0, 16));
        if (bin / 512 % 2)
            level += 1e-5 * fading * exp(-pow((bin % 512 - 256) / 60.0, 2));
        mean[bin] = (float)(gain * level * (1 + draw_normal(random) / sqrt(FFTS)));
        peak[bin] = (float)(gain * level * (log(FFTS) - log(-log(g_rand_double(random) + 1e-12))));
    }
    if (has_burst) {
        peak[BURST_BIN] = 1e-2F;
        mean[BURST_BIN] += 1e-2F / FFTS;
    }
    struct history_grid grid = {bins_of_fft(BINS, 100e6, 2.4e6), 1.5 * 2.4e6 / BINS, .gain_db = NAN,
                                .calibration_db = NAN, .basis = OCCUPANCY_TIMED};
    struct history_row *row = history_row_from_power(&grid, (struct row_time){0, 1, 1}, mean, peak);
    float busy[2 * BINS];
    noise_threshold_apply(
        mean, &grid.bins,
        (struct noise_threshold_config){FFTS, NOISE_THRESHOLD_SINGLE_DEVIATIONS, 1, NULL}, busy, 2);
    shares_sum_windows(busy, BINS, peak);
    for (int node = 0; node < 2 * BINS; node++)
        busy[node] = (float)(busy[node] > 0);
    history_row_set_shares(row, busy, 1);
    return row;
}

static void write_batch(struct database *db, GPtrArray *rows, int64_t now_s)
{
    for (bool has_more = true; has_more; g_ptr_array_set_size(rows, 0)) {
        database_begin(db);
        rollup_add_rows(db, rows);
        has_more = rollup_finished_tiles(db, now_s);
        has_more |= quota_enforce(db, QUOTA_BYTES, now_s);
        database_commit(db);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: history_fill FOLDER DAYS\n");
        return 2;
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GPtrArray) pool = history_rows_new();
    for (int i = 0; i <= POOL_ROWS; i++)
        g_ptr_array_add(pool, draw_row(random, i == POOL_ROWS));

    struct database *db = database_open(&history_schema, argv[1], 0);
    database_prepare(db, NULL);
    database_exec(db, "PRAGMA synchronous = OFF");
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);
    int64_t end_s = (int64_t)clock_utc_s();
    int64_t start_s = end_s - (int64_t)(g_ascii_strtod(argv[2], NULL) * 86400);
    int64_t burst_s = start_s + (end_s - start_s) / 10;
    for (int64_t time_s = start_s; time_s < end_s && database_is_ok(db); time_s++) {
        int64_t drawn = time_s == burst_s ? POOL_ROWS : time_s % POOL_ROWS;
        struct history_row *row = g_memdup2(pool->pdata[drawn], sizeof *row); /* shares the codes */
        row->time.start_s = time_s;
        g_ptr_array_add(rows, row);
        if ((time_s + 1) % BATCH_ROWS == 0 || time_s + 1 == end_s)
            write_batch(db, rows, time_s + 1);
    }
    struct error err;
    bool ok = database_check(db, &err);
    if (!ok)
        fprintf(stderr, "history_fill: %s\n", err.text);
    database_close(db);
    return !ok;
}
