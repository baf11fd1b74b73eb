#include "features/recordings/calls/followed.h"

#include "features/recordings/calls/wanted_bands.h"

enum {
    MAX_FOLLOWED = 256
};

struct followed *followed_at(const struct workspace *space, guint index)
{
    return space->stations->pdata[index];
}

bool followed_is_active(const struct followed *station)
{
    return station->probe || station->call;
}

int64_t followed_next_block(const struct followed *station)
{
    return station->probe ? probe_next_block(station->probe) : call_next_block(station->call);
}

void followed_end(struct workspace *space, struct followed *station, bool is_kept)
{
    struct error err = {0};
    enum call_outcome outcome = CALL_UNWANTED;
    if (station->probe) {
        const struct probe_result *result = probe_get_result(station->probe);
        station->last_block = result->last_block;
        outcome = is_kept && result->first_block >= 0 ? CALL_SKIPPED : CALL_UNWANTED;
        if (is_kept && station->is_overwritten) {
            outcome = CALL_LOST;
            error_set(&err, ERROR_LIMIT, CALL_OVERWRITTEN_TEXT);
        }
    }
    if (station->call) {
        station->last_block = call_last_block(station->call);
        outcome = call_finish(g_steal_pointer(&station->call), is_kept, &err);
    }
    g_clear_pointer(&station->probe, probe_destroy);
    space->config.on_outcome(space->config.context, outcome, &err);
}

static struct frequency_range claim_of(int mode, bool is_broad, double carrier_hz)
{
    if (mode == MODE_USB || mode == MODE_LSB)
        return mode_core(mode, carrier_hz);
    double reach_hz = mode == MODE_CW ? 400 : mode == MODE_WFM ? 110e3 : is_broad ? 10e3 : 5.5e3;
    return (struct frequency_range){carrier_hz - reach_hz, carrier_hz + reach_hz};
}

static bool claims(const struct followed *station, double frequency_hz)
{
    return frequency_hz >= station->claim.start_hz && frequency_hz <= station->claim.stop_hz;
}

/* A frequency that lies in the station's own claim. */
static double middle_hz(const struct followed *station)
{
    return (station->claim.start_hz + station->claim.stop_hz) / 2;
}

void followed_add(struct workspace *space, const struct search *search, const struct station *found,
                  double block_time_s)
{
    struct call_request own = search->request, *request = &own;
    /* A neighbour may be another rule's. */
    const struct wanted_band *wanted = wanted_bands_find(&own.wanted, found->frequency_hz);
    own.mode = wanted ? wanted->mode : own.mode;
    int64_t from = MAX(search->window_start - LOOK_BACK_BLOCKS, search->first_block - 1);
    size_t active = 0;
    for (guint i = 0; i < space->stations->len; i++) {
        const struct followed *other = followed_at(space, i);
        active += followed_is_active(other);
        if (!claims(other, found->frequency_hz) || other->first_block >= search->next_block)
            continue;
        if (followed_is_active(other) || other->last_block >= search->window_start - 1)
            return;
        from = MAX(from, other->last_block + 2);
    }
    if (active >= MAX_FOLLOWED) {
        workspace_lose(space, LOSS_CROWDED);
        return;
    }
    from = MAX(from, search->oldest_block - 1);
    int mode = request->mode;
    bool is_ssb = mode == MODE_USB || mode == MODE_LSB;
    double hz = found->frequency_hz, reach_hz = search_resolution_hz(mode);
    struct followed station = {
        *request,
        probe_create(space->reader, request->tuning.frequency_hz, found, mode,
                     wanted ? wanted_band_dial_hz(wanted, hz) : NAN, from),
        .claim = is_ssb ? (struct frequency_range){hz - 0.75 * reach_hz, hz + 0.75 * reach_hz}
                        : claim_of(mode, false, hz),
        .place = {.time_s = block_time_s - (double)(search->next_block - from) *
                                               band_reader_block_s(space->reader),
                  .duration_s = INFINITY,
                  .frequency_hz = hz,
                  .mode = mode == MODE_WFM ? MODE_WFM : MODE_NFM},
        .first_block = from,
        .reported_block = from};
    g_ptr_array_add(space->stations, g_memdup2(&station, sizeof station));
}

/* FM's spectrum may have several peaks. Returns false if another has the station already. */
static bool join_peaks(struct workspace *space, struct followed *station,
                       struct probe_result *result)
{
    double width_hz = station->claim.stop_hz - station->claim.start_hz;
    for (guint i = 0; i < space->stations->len; i++) {
        struct followed *other = followed_at(space, i);
        if (other == station || !followed_is_active(other) ||
            other->first_block > result->last_block)
            continue;
        if (other->call && claims(other, middle_hz(station)) &&
            other->claim.stop_hz - other->claim.start_hz > 0.99 * width_hz)
            return false;
        if (!claims(station, middle_hz(other)))
            continue;
        int64_t first =
            other->probe ? probe_get_result(other->probe)->first_block : other->first_block;
        result->first_block = first < 0 ? result->first_block : MIN(result->first_block, first);
        followed_end(space, other, false);
        other->claim = (struct frequency_range){NAN, NAN};
    }
    return true;
}

int64_t followed_oldest_block(const struct workspace *space, const struct followed *station)
{
    if (!station->probe)
        return call_next_block(station->call);
    return MAX(station->first_block - 1,
               probe_first_unjudged_block(station->probe) - workspace_rewind_blocks(space));
}

static void start_call(struct workspace *space, struct followed *station)
{
    const struct call_request *request = &station->request;
    struct probe_result result = *probe_get_result(station->probe);
    station->claim = claim_of(result.mode, result.is_broad, result.carrier_hz);
    station->place.frequency_hz = result.carrier_hz;
    station->place.mode = result.mode;
    if (!join_peaks(space, station, &result)) {
        followed_end(space, station, false);
        station->claim = (struct frequency_range){NAN, NAN};
        return;
    }
    struct call_config config = {
        space->reader,
        &space->shared,
        space->config.files,
        request->tuning.frequency_hz,
        fmin(request->before_s, LONGEST_MARGIN_S),
        fmin(request->after_s, LONGEST_MARGIN_S),
        .needs_speech = request->mode == RECORDING_MODE_AUTO && !space->config.keeps_all,
        .is_wanted = wanted_bands_find(&request->wanted, middle_hz(station)) != NULL};
    if (config.is_wanted && followed_count_recording(space) >= MAX_RECORDING) {
        config.is_wanted = false;
        workspace_lose(space, LOSS_CROWDED);
    }
    station->first_block = result.first_block;
    int64_t from = followed_oldest_block(space, station);
    g_clear_pointer(&station->probe, probe_destroy);
    station->call = call_create(&config, &result, from);
}

void followed_step(struct workspace *space, struct followed *station,
                   const struct band_block *block, bool has_report)
{
    if (has_report)
        station->reported_block = MAX(station->reported_block, block->index);
    /* On a pipe, the detector may be half a ring behind. */
    bool is_over = block->index > station->reported_block + workspace_ring_blocks(space) / 2 +
                                      workspace_blocks_in(space, LONGEST_UNREPORTED_S);
    if (station->probe) {
        station->is_overwritten |= block->is_overwritten;
        enum probe_state state = probe_take(station->probe, block, has_report);
        if (state == PROBE_DECIDED)
            start_call(space, station);
        is_over = state == PROBE_ENDED || (state == PROBE_LISTENING && is_over);
    } else {
        is_over |= !call_take(station->call, block, has_report);
    }
    if (is_over)
        followed_end(space, station, true);
}

bool followed_is_claimed(const struct workspace *space, double frequency_hz)
{
    for (guint i = 0; i < space->stations->len; i++)
        if (followed_is_active(followed_at(space, i)) &&
            claims(followed_at(space, i), frequency_hz))
            return true;
    return false;
}

bool followed_was_on(const struct workspace *space, struct frequency_range band, int64_t from,
                     int64_t to)
{
    for (guint i = 0; i < space->stations->len; i++) {
        const struct followed *station = followed_at(space, i);
        if (station->claim.start_hz < band.stop_hz && station->claim.stop_hz > band.start_hz &&
            station->first_block < to &&
            (followed_is_active(station) || station->last_block > from))
            return true;
    }
    return false;
}

const struct followed *followed_find_saving(const struct workspace *space,
                                            const struct call_place *place)
{
    for (guint i = 0; i < space->stations->len; i++) {
        const struct followed *station = followed_at(space, i);
        if (station->call && call_is_worth_saving(station->call) &&
            saved_call_matches(&station->place, place))
            return station;
    }
    return NULL;
}

size_t followed_count_recording(const struct workspace *space)
{
    size_t count = 0;
    for (guint i = 0; i < space->stations->len; i++)
        count += followed_at(space, i)->call && call_is_recording(followed_at(space, i)->call);
    return count;
}
