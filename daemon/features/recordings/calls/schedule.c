#include "features/recordings/calls/schedule.h"

#include "features/recordings/calls/search.h"
#include "features/recordings/calls/wanted_bands.h"

enum {
    MAX_REPORTS = 1024,
    MAX_SEARCHES = 128,
    MAX_FOLLOWED = 256,
    MAX_RECORDING = 64,
    /* A station may have come on during the window before the one that shows it. */
    LOOK_BACK_BLOCKS = SEARCH_WINDOW_BLOCKS + 1,
};

/* A shorter event is a click or data, unless it is part of a call or its mode has no carrier. */
static const double shortest_call_s = 0.2;
/* Speech too weak to tell the mode by may have begun this long before it was told. */
static const double rewind_s = 3, most_rewind_share = 0.25;
/* A carrier that the detector no longer reports is followed for this long. */
static const double longest_unreported_s = 10;
static const double longest_margin_s = 10;

static const char overwritten[] =
    "a call was overwritten before it could be recorded; raise rewind_s, or narrow the rules";

/* The latest news of an event. */
struct report {
    struct call_request request;
    int64_t first_block, end_block;
    bool is_searched;
    struct search *search; /* while that goes on */
};

/* A station, from when it is found until it has gone. */
struct followed {
    struct call_request request;
    struct probe *probe;          /* until it has decided */
    struct call *call;            /* from then on. Both are NULL once it has gone. */
    struct frequency_range claim; /* where any peak is this station's */
    struct saved_call place;      /* its frequency, mode and start */
    int64_t first_block, last_block;
    int64_t reported_block;
};

struct schedule {
    struct schedule_config config;
    struct band_reader *reader; /* NULL before the first request */
    struct demodulator_shared shared;
    GPtrArray *reports, *stations;
    GPtrArray *channels; /* of the block being read */
};

static struct report *report_at(const struct schedule *schedule, guint index)
{
    return schedule->reports->pdata[index];
}

static struct followed *station_at(const struct schedule *schedule, guint index)
{
    return schedule->stations->pdata[index];
}

static int64_t blocks_in(const struct schedule *schedule, double seconds)
{
    return llround(seconds / band_reader_block_s(schedule->reader));
}

static int64_t ring_blocks(const struct schedule *schedule)
{
    return band_reader_block_of(schedule->reader, ring_capacity(schedule->config.ring));
}

static int64_t first_held_block(const struct schedule *schedule)
{
    struct ring_span oldest = {0};
    ring_find(schedule->config.ring, 0, &oldest);
    return band_reader_block_of(schedule->reader, oldest.first_sample);
}

static bool overlap(struct frequency_range a, struct frequency_range b, double reach_hz)
{
    return a.start_hz < b.stop_hz + reach_hz && b.start_hz < a.stop_hz + reach_hz;
}

static void lose(struct schedule *schedule, const char *why)
{
    struct error err;
    error_set(&err, ERROR_LIMIT, "%s", why);
    schedule->config.on_outcome(schedule->config.context, CALL_LOST, &err);
}

/* ---- Stations ---- */

static bool is_active(const struct followed *station)
{
    return station->probe || station->call;
}

static int64_t next_block_of(const struct followed *station)
{
    return station->probe ? probe_next_block(station->probe) : call_next_block(station->call);
}

static void end_station(struct schedule *schedule, struct followed *station, bool is_kept)
{
    struct error err = {0};
    enum call_outcome outcome = CALL_UNWANTED;
    if (station->probe) {
        const struct probe_result *result = probe_get_result(station->probe);
        station->last_block = result->last_block;
        outcome = is_kept && result->first_block >= 0 ? CALL_SKIPPED : CALL_UNWANTED;
    }
    if (station->call) {
        station->last_block = call_last_block(station->call);
        outcome = call_finish(g_steal_pointer(&station->call), is_kept, &err);
    }
    g_clear_pointer(&station->probe, probe_destroy);
    schedule->config.on_outcome(schedule->config.context, outcome, &err);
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

static void add_station(struct schedule *schedule, const struct search *search,
                        const struct station *found, double block_time_s)
{
    struct call_request own = search->request, *request = &own;
    /* A neighbour may be another rule's. */
    const struct wanted_band *wanted = wanted_bands_find(&own.wanted, found->frequency_hz);
    own.mode = wanted ? wanted->mode : own.mode;
    int64_t from = MAX(search->window_start - LOOK_BACK_BLOCKS, search->first_block - 1);
    size_t active = 0;
    for (guint i = 0; i < schedule->stations->len; i++) {
        const struct followed *other = station_at(schedule, i);
        active += is_active(other);
        if (!claims(other, found->frequency_hz) || other->first_block >= search->next_block)
            continue;
        if (is_active(other) || other->last_block >= search->window_start - 1)
            return;
        from = MAX(from, other->last_block + 2);
    }
    if (active >= MAX_FOLLOWED) {
        lose(schedule, "too many signals were on at once; narrow the rules");
        return;
    }
    from = MAX(from, 0);
    int mode = request->mode;
    bool is_ssb = mode == MODE_USB || mode == MODE_LSB;
    double hz = found->frequency_hz, reach_hz = search_resolution_hz(mode);
    struct followed station = {
        *request,
        probe_create(schedule->reader, request->tuning.frequency_hz, found, mode,
                     wanted ? wanted_band_dial_hz(wanted, hz) : NAN, from),
        .claim = is_ssb ? (struct frequency_range){hz - 0.75 * reach_hz, hz + 0.75 * reach_hz}
                        : claim_of(mode, false, hz),
        .place = {.time_s = block_time_s - (double)(search->next_block - from) *
                                               band_reader_block_s(schedule->reader),
                  .duration_s = INFINITY,
                  .frequency_hz = hz,
                  .mode = mode == MODE_WFM ? MODE_WFM : MODE_NFM},
        .first_block = from,
        .reported_block = from};
    g_ptr_array_add(schedule->stations, g_memdup2(&station, sizeof station));
}

/* FM's spectrum may have several peaks. Returns false if another has the station already. */
static bool join_peaks(struct schedule *schedule, struct followed *station,
                       struct probe_result *result)
{
    double width_hz = station->claim.stop_hz - station->claim.start_hz;
    for (guint i = 0; i < schedule->stations->len; i++) {
        struct followed *other = station_at(schedule, i);
        if (other == station || !is_active(other) || other->first_block > result->last_block)
            continue;
        if (other->call && claims(other, middle_hz(station)) &&
            other->claim.stop_hz - other->claim.start_hz > 0.99 * width_hz)
            return false;
        if (!claims(station, middle_hz(other)))
            continue;
        int64_t first =
            other->probe ? probe_get_result(other->probe)->first_block : other->first_block;
        result->first_block = first < 0 ? result->first_block : MIN(result->first_block, first);
        end_station(schedule, other, false);
        other->claim = (struct frequency_range){NAN, NAN};
    }
    return true;
}

static int64_t rewind_blocks(const struct schedule *schedule)
{
    return MIN(blocks_in(schedule, rewind_s),
               (int64_t)(most_rewind_share * (double)ring_blocks(schedule)));
}

static int64_t oldest_block_of(const struct schedule *schedule, const struct followed *station)
{
    if (!station->probe)
        return call_next_block(station->call);
    return MAX(station->first_block - 1,
               probe_first_unjudged_block(station->probe) - rewind_blocks(schedule));
}

static void start_call(struct schedule *schedule, struct followed *station)
{
    const struct call_request *request = &station->request;
    struct probe_result result = *probe_get_result(station->probe);
    station->claim = claim_of(result.mode, result.is_broad, result.carrier_hz);
    station->place.frequency_hz = result.carrier_hz;
    station->place.mode = result.mode;
    if (!join_peaks(schedule, station, &result)) {
        end_station(schedule, station, false);
        station->claim = (struct frequency_range){NAN, NAN};
        return;
    }
    struct call_config config = {
        schedule->reader,
        &schedule->shared,
        schedule->config.files,
        request->tuning.frequency_hz,
        fmin(request->before_s, longest_margin_s),
        fmin(request->after_s, longest_margin_s),
        .needs_speech = request->mode == RECORDING_MODE_AUTO,
        .is_wanted = wanted_bands_find(&request->wanted, middle_hz(station)) != NULL};
    if (config.is_wanted && schedule_count_recording(schedule) >= MAX_RECORDING) {
        config.is_wanted = false;
        lose(schedule, "too many calls were on at once; narrow the rules");
    }
    station->first_block = result.first_block;
    int64_t from = oldest_block_of(schedule, station);
    g_clear_pointer(&station->probe, probe_destroy);
    station->call = call_create(&config, &result, from);
}

static bool is_reported(const struct schedule *schedule, const struct followed *station,
                        int64_t block)
{
    for (guint i = 0; i < schedule->reports->len; i++) {
        const struct report *report = report_at(schedule, i);
        if (block >= report->first_block - 1 &&
            (report->request.is_ongoing || block <= report->end_block) &&
            overlap(report->request.place.band, station->claim, CALL_NEIGHBOUR_REACH_HZ))
            return true;
    }
    return false;
}

static void step_station(struct schedule *schedule, struct followed *station,
                         const struct band_block *block)
{
    bool has_report = is_reported(schedule, station, block->index);
    if (has_report)
        station->reported_block = MAX(station->reported_block, block->index);
    /* On a pipe, the detector may be half a ring behind. */
    bool is_over = block->index > station->reported_block + ring_blocks(schedule) / 2 +
                                      blocks_in(schedule, longest_unreported_s);
    if (station->probe) {
        enum probe_state state = probe_take(station->probe, block, has_report);
        if (state == PROBE_DECIDED)
            start_call(schedule, station);
        is_over = state == PROBE_ENDED || (state == PROBE_LISTENING && is_over);
    } else {
        is_over |= !call_take(station->call, block, has_report);
    }
    if (is_over)
        end_station(schedule, station, true);
}

/* ---- Events ---- */

static void end_search(struct report *report)
{
    if (report->search)
        search_clear(report->search);
    g_clear_pointer(&report->search, g_free);
}

static void free_report(void *report)
{
    end_search(report);
    g_free(report);
}

static bool has_carrier_at_centre(const struct schedule *schedule, double centre_hz)
{
    for (guint i = 0; i < schedule->stations->len; i++)
        if (is_active(station_at(schedule, i)) && claims(station_at(schedule, i), centre_hz))
            return true;
    return false;
}

static void step_search(struct schedule *schedule, struct report *report,
                        const struct band_block *block)
{
    struct search *search = report->search;
    if (search->is_learning &&
        !has_carrier_at_centre(schedule, search->request.tuning.frequency_hz))
        band_reader_learn_dc(schedule->reader);
    g_autoptr(GArray) found = search_take(search, block);
    /* At the ring's end it would never catch up. */
    if (block->is_overwritten && !search->is_learning) {
        search_skip_to(search, first_held_block(schedule) + ring_blocks(schedule) / 2);
        g_clear_pointer(&found, g_array_unref);
        lose(schedule, overwritten);
    }
    for (guint i = 0; found && i < found->len; i++)
        add_station(schedule, search, &g_array_index(found, struct station, i), block->time_s);
    if (found)
        search_next_window(search);
    if (!search->request.is_ongoing && !search_is_ready(search))
        end_search(report);
}

/* A call may begin with pieces that fades have made too short to be searched. */
static int64_t find_start(const struct schedule *schedule, const struct report *report)
{
    int64_t start = report->first_block;
    for (guint i = schedule->reports->len; i-- > 0;) {
        const struct report *other = report_at(schedule, i);
        struct call_place place = other->request.place, own = report->request.place;
        if (!other->is_searched && other->first_block < start &&
            other->end_block + mode_hang_blocks(MODE_NFM) > start &&
            overlap(place.band, own.band, 0) &&
            place.band.stop_hz - place.band.start_hz < 3 * (own.band.stop_hz - own.band.start_hz))
            start = other->first_block;
    }
    return MAX(start, report->first_block - rewind_blocks(schedule));
}

static void start_search(struct schedule *schedule, struct report *report, int64_t oldest_block)
{
    size_t count = 0;
    for (guint i = 0; i < schedule->reports->len; i++)
        count += report_at(schedule, i)->search != NULL;
    report->is_searched = true;
    if (count >= MAX_SEARCHES) {
        lose(schedule, "too many signals were on at once; narrow the rules");
        return;
    }
    struct search search = search_start(schedule->reader, &report->request,
                                        find_start(schedule, report), oldest_block);
    report->search = g_memdup2(&search, sizeof search);
}

/* What has left the ring can lead to no more calls. */
static void forget_old(struct schedule *schedule, int64_t oldest_block)
{
    int64_t old = oldest_block - blocks_in(schedule, longest_unreported_s);
    guint excess = schedule->reports->len - MIN(schedule->reports->len, MAX_REPORTS - 1);
    for (guint i = 0; i < schedule->reports->len;) {
        const struct report *report = report_at(schedule, i);
        if (report->end_block < old ||
            (excess > 0 && !report->search && !report->request.is_ongoing)) {
            g_ptr_array_remove_index(schedule->reports, i);
            excess -= excess > 0;
        } else {
            i++;
        }
    }
    for (guint i = schedule->stations->len; i-- > 0;)
        if (!is_active(station_at(schedule, i)) && station_at(schedule, i)->last_block < old)
            g_ptr_array_remove_index(schedule->stations, i);
}

static struct report *find_or_add_report(struct schedule *schedule, uint64_t key)
{
    for (guint i = 0; key != 0 && i < schedule->reports->len; i++)
        if (report_at(schedule, i)->request.is_ongoing &&
            report_at(schedule, i)->request.key == key)
            return report_at(schedule, i);
    g_ptr_array_add(schedule->reports, g_new0(struct report, 1));
    return report_at(schedule, schedule->reports->len - 1);
}

static void end_all(struct schedule *schedule)
{
    for (guint i = 0; i < schedule->stations->len; i++)
        if (is_active(station_at(schedule, i)))
            end_station(schedule, station_at(schedule, i), true);
    g_ptr_array_set_size(schedule->stations, 0);
    g_ptr_array_set_size(schedule->reports, 0);
    demodulator_shared_clear(&schedule->shared);
    g_clear_pointer(&schedule->reader, band_reader_destroy);
}

static bool prepare_reader(struct schedule *schedule, const struct call_request *request)
{
    double rate_hz = request->tuning.sample_rate_hz;
    if (schedule->reader && band_reader_rate_hz(schedule->reader) == rate_hz)
        return true;
    /* What is under way at the old rate has all its samples. */
    while (schedule_needed_sample(schedule) > 0)
        schedule_step(schedule);
    end_all(schedule);
    struct error err;
    schedule->reader =
        band_reader_create(schedule->config.opencl, schedule->config.ring, rate_hz, &err);
    if (!schedule->reader && !request->is_ongoing)
        schedule->config.on_outcome(schedule->config.context, CALL_LOST, &err);
    return schedule->reader != NULL;
}

void schedule_add(struct schedule *schedule, const struct call_request *request)
{
    bool is_short = request->place.duration_s < shortest_call_s &&
                    (request->mode == RECORDING_MODE_AUTO || mode_has_carrier(request->mode));
    struct ring_span oldest;
    if (!prepare_reader(schedule, request) || !ring_find(schedule->config.ring, 0, &oldest))
        return;
    int64_t oldest_block = band_reader_block_of(schedule->reader, oldest.first_sample) + 2;
    /* A radio goes on overwriting while the recorder catches up. */
    if (oldest.is_paced && oldest.position > 0)
        oldest_block += MIN(blocks_in(schedule, 2), ring_blocks(schedule) / 5);
    forget_old(schedule, oldest_block);
    struct report *report = find_or_add_report(schedule, request->key);
    report->request = *request;
    report->first_block = band_reader_block_of(schedule->reader, request->first_sample);
    report->end_block =
        band_reader_block_of(schedule->reader, request->first_sample + request->sample_count) + 1;
    if (!is_short && !report->is_searched)
        start_search(schedule, report, oldest_block);
    if (!report->search)
        return;
    report->search->request = *request;
    report->search->end_block = report->end_block;
    if (request->is_ongoing || search_is_ready(report->search))
        return;
    if (report->end_block <= oldest_block && report->search->next_block <= oldest_block)
        lose(schedule, overwritten);
    end_search(report);
}

/* ---- Running ---- */

struct schedule *schedule_create(const struct schedule_config *config)
{
    struct schedule *schedule = g_new0(struct schedule, 1);
    schedule->config = *config;
    schedule->reports = g_ptr_array_new_with_free_func(free_report);
    schedule->stations = g_ptr_array_new_with_free_func(g_free);
    schedule->channels = g_ptr_array_new();
    return schedule;
}

void schedule_destroy(struct schedule *schedule)
{
    end_all(schedule);
    g_ptr_array_unref(schedule->reports);
    g_ptr_array_unref(schedule->stations);
    g_ptr_array_unref(schedule->channels);
    g_free(schedule);
}

struct turn {
    int64_t block; /* INT64_MAX for none */
    double centre_hz;
};

static struct turn turn_of_search(const struct report *report)
{
    bool is_ready = report->search && search_is_ready(report->search);
    return (struct turn){is_ready ? report->search->next_block : INT64_MAX,
                         report->request.tuning.frequency_hz};
}

static struct turn turn_of_station(const struct followed *station)
{
    return (struct turn){is_active(station) ? next_block_of(station) : INT64_MAX,
                         station->request.tuning.frequency_hz};
}

static bool is_same_turn(struct turn a, struct turn b)
{
    return a.block == b.block && a.centre_hz == b.centre_hz;
}

static struct turn next_turn(const struct schedule *schedule)
{
    struct turn first = {.block = INT64_MAX};
    guint reports = schedule->reports->len;
    for (guint i = 0; i < reports + schedule->stations->len; i++) {
        struct turn turn = i < reports ? turn_of_search(report_at(schedule, i))
                                       : turn_of_station(station_at(schedule, i - reports));
        first = turn.block < first.block ? turn : first;
    }
    return first;
}

uint64_t schedule_needed_sample(const struct schedule *schedule)
{
    int64_t block = next_turn(schedule).block;
    return block == INT64_MAX ? 0 : band_reader_end_sample(schedule->reader, block);
}

void schedule_step(struct schedule *schedule)
{
    struct turn turn = next_turn(schedule);
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    g_ptr_array_set_size(schedule->channels, 0);
    for (guint i = 0; i < schedule->stations->len; i++) {
        struct followed *station = station_at(schedule, i);
        if (!is_same_turn(turn_of_station(station), turn))
            continue;
        g_ptr_array_add(due, station);
        if (station->probe)
            probe_list_channels(station->probe, schedule->channels);
        else
            call_list_channels(station->call, schedule->channels);
    }
    struct error err;
    const struct band_block *block =
        band_reader_read(schedule->reader, turn.centre_hz, turn.block, schedule->channels, &err);
    if (!block) {
        end_all(schedule);
        schedule->config.on_outcome(schedule->config.context, CALL_LOST, &err);
        return;
    }
    for (guint i = 0; i < due->len; i++)
        if (is_active(due->pdata[i]))
            step_station(schedule, due->pdata[i], block);
    for (guint i = 0; i < schedule->reports->len; i++)
        if (is_same_turn(turn_of_search(report_at(schedule, i)), turn))
            step_search(schedule, report_at(schedule, i), block);
}

/* A search that waits for the detector holds nothing: a pipe stays within half a ring of that. */
uint64_t schedule_oldest_sample(const struct schedule *schedule)
{
    int64_t oldest = INT64_MAX;
    for (guint i = 0; i < schedule->reports->len; i++)
        if (turn_of_search(report_at(schedule, i)).block != INT64_MAX)
            oldest =
                MIN(oldest, report_at(schedule, i)->search->window_start - LOOK_BACK_BLOCKS - 1);
    for (guint i = 0; i < schedule->stations->len; i++)
        if (is_active(station_at(schedule, i)))
            oldest = MIN(oldest, oldest_block_of(schedule, station_at(schedule, i)));
    return oldest == INT64_MAX ? RING_NO_HOLD : band_reader_first_sample(schedule->reader, oldest);
}

bool schedule_is_busy_with(const struct schedule *schedule, const struct call_place *place,
                           uint64_t settled)
{
    for (guint i = 0; i < schedule->reports->len; i++) {
        const struct report *report = report_at(schedule, i);
        const struct call_place *other = &report->request.place;
        /* An event that is too short for a call may be the start of one. */
        if (!report->is_searched && other->time_s == place->time_s &&
            settled < band_reader_end_sample(schedule->reader,
                                             report->end_block + mode_hang_blocks(MODE_NFM)))
            return true;
        if (turn_of_search(report).block != INT64_MAX && overlap(other->band, place->band, 0) &&
            other->time_s <
                place->time_s + place->duration_s +
                    (double)mode_hang_blocks(MODE_NFM) * band_reader_block_s(schedule->reader))
            return true;
    }
    for (guint i = 0; i < schedule->stations->len; i++)
        if (is_active(station_at(schedule, i)) &&
            saved_call_matches(&station_at(schedule, i)->place, place))
            return true;
    return false;
}

size_t schedule_count_recording(const struct schedule *schedule)
{
    size_t count = 0;
    for (guint i = 0; i < schedule->stations->len; i++)
        count += station_at(schedule, i)->call && call_is_recording(station_at(schedule, i)->call);
    return count;
}
