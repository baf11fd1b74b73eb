#include "features/recordings/calls/search.h"

enum {
    LEARNING_BLOCKS = 5,
    /* A block's window reaches into its neighbours. */
    GUARD_BLOCKS = 1,
};

double search_resolution_hz(int mode)
{
    return mode == MODE_CW ? 500 : 3250;
}

struct search search_start(const struct band_reader *reader, const struct call_request *request,
                           int64_t first_block, int64_t oldest_block)
{
    int64_t start = MAX(first_block - GUARD_BLOCKS - LEARNING_BLOCKS, oldest_block);
    bool is_learning = start < first_block - GUARD_BLOCKS;
    start = is_learning ? start : MAX(first_block, oldest_block);
    return (struct search){
        *request,
        first_block,
        .next_block = start,
        .window_start = start,
        .oldest_block = oldest_block,
        .is_learning = is_learning,
        .sum = cells_create(band_reader_axis(reader, request->tuning.frequency_hz))};
}

void search_clear(struct search *search)
{
    station_finder_clear(&search->finder);
    g_clear_pointer(&search->sum.power, g_free);
}

static int64_t window_end(const struct search *search)
{
    if (search->is_learning)
        return search->first_block - GUARD_BLOCKS;
    int64_t end = search->window_start + SEARCH_WINDOW_BLOCKS;
    return search->request.is_ongoing ? end : MIN(end, search->end_block);
}

bool search_is_ready(const struct search *search)
{
    return search->next_block < window_end(search) && window_end(search) <= search->end_block;
}

void search_next_window(struct search *search)
{
    cells_zero(&search->sum);
    search->window_start = search->next_block;
}

void search_skip_to(struct search *search, int64_t block)
{
    search->next_block = search->oldest_block = block;
    search->summed = 0;
    search->is_learning = false;
    search_next_window(search);
}

GArray *search_take(struct search *search, const struct band_block *block)
{
    const struct call_request *request = &search->request;
    double resolution_hz = search_resolution_hz(request->mode);
    search->next_block++;
    /* Missing samples would pass for a low noise floor. */
    if (block->is_whole)
        cells_add(&search->sum, &block->cells, 1);
    search->summed += block->is_whole;
    if (search->next_block < window_end(search))
        return NULL;
    size_t summed = search->summed;
    search->summed = 0;
    for (size_t i = 0; summed > 0 && i < search->sum.axis.count; i++)
        search->sum.power[i] /= (float)summed;
    if (summed > 0 && !search->is_learning)
        return station_finder_find(
            &search->finder, &search->sum,
            &(struct station_query){request->place.band, request->place.peak_hz,
                                    request->tuning.frequency_hz, resolution_hz});
    if (summed > 0)
        station_finder_learn(&search->finder, &search->sum, resolution_hz);
    search->next_block = MAX(search->next_block, search->first_block);
    search->is_learning = false;
    search_next_window(search);
    return NULL;
}
