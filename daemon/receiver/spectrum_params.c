#include "receiver/spectrum_params.h"

#include <glib.h>
#include <math.h>

enum {
    ZOOM_COARSEST_FFT_SIZE = 1024,
    PERSISTENCE_MAX_FFT_SIZE = 8192,
    PERSISTENCE_FPS = 10,
};

struct recipe recipe_for_lane(const struct recipe *recipe, enum lane lane)
{
    struct recipe result = *recipe;
    if (lane == LANE_PERSISTENCE) {
        result.analysis.fft_size = MIN(recipe->analysis.fft_size, PERSISTENCE_MAX_FFT_SIZE);
        result.fps = PERSISTENCE_FPS;
    } else if (lane != LANE_MAIN) {
        result.analysis.fft_size = (uint32_t)ZOOM_COARSEST_FFT_SIZE
                                   << (2 * (lane - LANE_ZOOM_COARSEST));
    }
    return result;
}

static struct bins lane_bins(const struct recipe *recipe, enum lane lane)
{
    struct recipe followed = recipe_for_lane(recipe, lane);
    return recipe_bins(&followed);
}

/* Moves to the next zoom lane that is finer, if there is one. */
static bool refine(const struct recipe *recipe, enum lane *lane)
{
    if (recipe->is_sweeping)
        return false;
    for (enum lane next = *lane + 1; next <= LANE_ZOOM_FINEST; next++) {
        if (lane_bins(recipe, next).count > recipe->analysis.fft_size) {
            *lane = next;
            return true;
        }
    }
    return false;
}

enum lane recipe_lane_for_resolution(const struct recipe *recipe, double bin_hz)
{
    /* A spacing that was rounded for print still names its lane. */
    const double slack = 1.001;
    enum lane lane = LANE_MAIN;
    while (lane_bins(recipe, lane).bin_hz > bin_hz * slack && refine(recipe, &lane)) {
    }
    return lane;
}

enum lane recipe_lane_for_range(const struct recipe *recipe, struct frequency_range range,
                                uint32_t bins)
{
    for (enum lane lane = LANE_MAIN;;) {
        struct bins all = lane_bins(recipe, lane);
        uint32_t found = bins_select(&all, range, UINT32_MAX).count;
        bool is_whole_span = found == all.count;
        if (found >= bins || is_whole_span || !refine(recipe, &lane))
            return lane;
    }
}

struct bins recipe_bins(const struct recipe *recipe)
{
    if (recipe->is_sweeping)
        return recipe->hops.bins;
    return bins_of_fft(recipe->analysis.fft_size, recipe->tuning.frequency_hz,
                       recipe->tuning.sample_rate_hz);
}

static double hop_s(const struct recipe *recipe)
{
    return analysis_hop(&recipe->analysis) / recipe->tuning.sample_rate_hz;
}

uint64_t recipe_ffts_per_frame(const struct recipe *recipe)
{
    if (recipe->is_sweeping)
        return recipe->ffts_per_hop;
    /* Rounded up, since fps is an upper bound; but an exact quotient stays as it is. */
    return (uint64_t)fmax(1, ceil(1 / (recipe->fps * hop_s(recipe)) - 1e-9));
}

double recipe_frame_s(const struct recipe *recipe)
{
    double ffts_s = (double)recipe_ffts_per_frame(recipe) * hop_s(recipe);
    return recipe->is_sweeping ? fmax(recipe->hops.count * ffts_s, 1 / recipe->fps) : ffts_s;
}

double recipe_shortest_burst_s(const struct recipe *recipe)
{
    return recipe->analysis.fft_size / recipe->tuning.sample_rate_hz + hop_s(recipe);
}

bool recipe_same_pipeline(const struct recipe *a, const struct recipe *b)
{
    return a->tuning.format == b->tuning.format &&
           a->tuning.sample_rate_hz == b->tuning.sample_rate_hz && a->fps == b->fps &&
           a->ffts_per_hop == b->ffts_per_hop && (a->hops.count > 1) == (b->hops.count > 1) &&
           a->analysis.fft_size == b->analysis.fft_size &&
           a->analysis.window == b->analysis.window && a->analysis.overlap == b->analysis.overlap &&
           a->analysis.swap_iq == b->analysis.swap_iq &&
           a->analysis.remove_dc == b->analysis.remove_dc;
}
