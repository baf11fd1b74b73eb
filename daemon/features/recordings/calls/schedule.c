#include "features/recordings/calls/schedule.h"

#include "features/recordings/calls/excerpt.h"
#include "features/recordings/calls/followed.h"
#include "features/recordings/calls/wanted_bands.h"

enum {
    MAX_REPORTS = 1024,
    MAX_SEARCHES = 128,
    MAX_EXCERPTS = 256, /* that hold a file */
};

/* A shorter event is a click or data, unless it is part of a call or its mode has no carrier. */
static const double shortest_call_s = 0.2;
/* A call that is under way at an event of this length cannot be just beside it in time. */
static const double surely_shared_s = 1;

/* The latest news of an event. */
struct report {
    struct call_request request;
    int64_t first_block, end_block;
    bool is_searched, is_excerpted, is_late;
    struct search *search;   /* while that goes on */
    struct excerpt *excerpt; /* until it is saved or dropped */
};

struct schedule {
    struct workspace space;
    GPtrArray *reports;
    GPtrArray *channels; /* of the block being read */
};

static struct report *report_at(const struct schedule *schedule, guint index)
{
    return schedule->reports->pdata[index];
}

static int64_t first_held_block(const struct schedule *schedule)
{
    struct ring_span oldest = {0};
    ring_find(schedule->space.config.ring, 0, &oldest);
    return band_reader_block_of(schedule->space.reader, oldest.first_sample);
}

static bool overlap(struct frequency_range a, struct frequency_range b, double reach_hz)
{
    return a.start_hz < b.stop_hz + reach_hz && b.start_hz < a.stop_hz + reach_hz;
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

static void step_search(struct schedule *schedule, struct report *report,
                        const struct band_block *block)
{
    struct search *search = report->search;
    if (search->is_learning &&
        !followed_is_claimed(&schedule->space, search->request.tuning.frequency_hz))
        band_reader_learn_dc(schedule->space.reader);
    g_autoptr(GArray) found = search_take(search, block);
    /* At the ring's end it would never catch up. */
    if (block->is_overwritten && !search->is_learning) {
        search_skip_to(search,
                       first_held_block(schedule) + workspace_ring_blocks(&schedule->space) / 2);
        g_clear_pointer(&found, g_array_unref);
        workspace_lose(&schedule->space, LOSS_OVERWRITTEN);
    }
    for (guint i = 0; found && i < found->len; i++)
        followed_add(&schedule->space, search, &g_array_index(found, struct station, i),
                     block->time_s);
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
    return MAX(start, report->first_block - workspace_rewind_blocks(&schedule->space));
}

static void start_search(struct schedule *schedule, struct report *report, int64_t oldest_block)
{
    size_t count = 0;
    for (guint i = 0; i < schedule->reports->len; i++)
        count += report_at(schedule, i)->search != NULL;
    report->is_searched = true;
    if (count >= MAX_SEARCHES) {
        workspace_lose(&schedule->space, LOSS_CROWDED);
        return;
    }
    struct search search = search_start(schedule->space.reader, &report->request,
                                        find_start(schedule, report), oldest_block);
    report->search = g_memdup2(&search, sizeof search);
}

/* ---- Excerpts ---- */

static bool needs_file(const struct call_request *request, bool keeps_all)
{
    const struct wanted_band *wanted = wanted_bands_of_event(&request->wanted, &request->place);
    return wanted && (keeps_all || wanted->mode != RECORDING_MODE_AUTO);
}

/* The last block of an event under way is not all known to be the event's. */
static bool is_excerpt_ready(const struct report *report)
{
    return report->excerpt &&
           excerpt_next_block(report->excerpt) < report->end_block - report->request.is_ongoing;
}

static void drop_excerpt(struct schedule *schedule, struct report *report)
{
    excerpt_finish(g_steal_pointer(&report->excerpt), &schedule->space, &report->request.place,
                   false);
}

/* It is kept unless calls hold most of its event. */
static void end_excerpt(struct schedule *schedule, struct report *report)
{
    if (!report->excerpt)
        return;
    const struct call_place *place = &report->request.place;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    double held_s = call_files_find(schedule->space.config.files, place, names);
    excerpt_finish(g_steal_pointer(&report->excerpt), &schedule->space, place,
                   held_s <= place->duration_s / 2);
}

static void list_excerpt(struct schedule *schedule, struct report *report)
{
    size_t begun = 0;
    for (guint i = 0; !excerpt_has_begun(report->excerpt) && i < schedule->reports->len; i++)
        begun +=
            report_at(schedule, i)->excerpt && excerpt_has_begun(report_at(schedule, i)->excerpt);
    const struct call_place *place = &report->request.place;
    if (place->duration_s > surely_shared_s && followed_find_saving(&schedule->space, place)) {
        drop_excerpt(schedule, report);
    } else if (begun >= MAX_EXCERPTS) {
        drop_excerpt(schedule, report);
        workspace_lose(&schedule->space, LOSS_CROWDED);
    } else {
        excerpt_list_channels(report->excerpt, &schedule->space, schedule->channels);
    }
}

/* ---- Requests ---- */

/* What has left the ring can lead to no more calls. */
static void forget_old(struct schedule *schedule, int64_t oldest_block)
{
    int64_t old = oldest_block - workspace_blocks_in(&schedule->space, LONGEST_UNREPORTED_S);
    guint excess = schedule->reports->len - MIN(schedule->reports->len, MAX_REPORTS - 1);
    for (guint i = 0; i < schedule->reports->len;) {
        struct report *report = report_at(schedule, i);
        if (report->end_block < old ||
            (excess > 0 && !report->search && !report->excerpt && !report->request.is_ongoing)) {
            end_excerpt(schedule, report);
            g_ptr_array_remove_index(schedule->reports, i);
            excess -= excess > 0;
        } else {
            i++;
        }
    }
    for (guint i = schedule->space.stations->len; i-- > 0;)
        if (!followed_is_active(followed_at(&schedule->space, i)) &&
            followed_at(&schedule->space, i)->last_block < old)
            g_ptr_array_remove_index(schedule->space.stations, i);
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
    for (guint i = 0; i < schedule->space.stations->len; i++)
        if (followed_is_active(followed_at(&schedule->space, i)))
            followed_end(&schedule->space, followed_at(&schedule->space, i), true);
    g_ptr_array_set_size(schedule->space.stations, 0);
    for (guint i = 0; i < schedule->reports->len; i++)
        end_excerpt(schedule, report_at(schedule, i));
    g_ptr_array_set_size(schedule->reports, 0);
    demodulator_shared_clear(&schedule->space.shared);
    g_clear_pointer(&schedule->space.reader, band_reader_destroy);
}

static bool prepare_reader(struct schedule *schedule, double rate_hz, struct error *err)
{
    if (schedule->space.reader && band_reader_rate_hz(schedule->space.reader) == rate_hz)
        return true;
    /* What is under way at the old rate has all its samples. */
    while (schedule_needed_sample(schedule) > 0)
        schedule_step(schedule);
    end_all(schedule);
    schedule->space.reader = band_reader_create(schedule->space.config.opencl,
                                                schedule->space.config.ring, rate_hz, err);
    return schedule->space.reader != NULL;
}

bool schedule_prepare(struct schedule *schedule, double rate_hz)
{
    for (guint i = 0; i < schedule->reports->len; i++)
        if (report_at(schedule, i)->request.is_ongoing)
            return false;
    if (schedule_needed_sample(schedule) > 0)
        return false;
    prepare_reader(schedule, rate_hz, &(struct error){0});
    return true;
}

static bool is_short(const struct call_request *request)
{
    return request->place.duration_s < shortest_call_s &&
           (request->mode == RECORDING_MODE_AUTO || mode_has_carrier(request->mode));
}

bool schedule_may_record(const struct call_request *request, bool keeps_all)
{
    return !is_short(request) || needs_file(request, keeps_all);
}

/* Nothing before `oldest_block` can be read. `is_overwritten` says that there was something. */
static void start_work(struct schedule *schedule, struct report *report, int64_t oldest_block,
                       bool is_overwritten)
{
    const struct call_request *request = &report->request;
    bool starts_search = !report->is_searched && !is_short(request);
    bool starts_excerpt =
        !report->is_excerpted && needs_file(request, schedule->space.config.keeps_all);
    if (starts_search)
        start_search(schedule, report, oldest_block);
    if (starts_excerpt) {
        report->is_excerpted = true;
        report->excerpt = excerpt_create(
            request, MAX(report->first_block - 1, is_overwritten ? oldest_block : 0));
    }
    /* The detector may report a part of an event anew, long after its start. */
    if ((starts_search || starts_excerpt) && !report->is_late && is_overwritten &&
        report->first_block < oldest_block &&
        !followed_was_on(&schedule->space, request->place.band, report->first_block,
                         oldest_block)) {
        report->is_late = true;
        workspace_lose(&schedule->space, LOSS_OVERWRITTEN);
    }
}

void schedule_add(struct schedule *schedule, const struct call_request *request)
{
    struct error err;
    if (!prepare_reader(schedule, request->tuning.sample_rate_hz, &err)) {
        if (!request->is_ongoing)
            schedule->space.config.on_outcome(schedule->space.config.context, CALL_LOST, &err);
        return;
    }
    struct ring_span oldest;
    if (!ring_find(schedule->space.config.ring, 0, &oldest))
        return;
    int64_t oldest_block = band_reader_block_of(schedule->space.reader, oldest.first_sample) + 2;
    /* A radio goes on overwriting while the recorder catches up. */
    if (oldest.is_paced && oldest.position > 0)
        oldest_block += MIN(workspace_blocks_in(&schedule->space, 2),
                            workspace_ring_blocks(&schedule->space) / 5);
    forget_old(schedule, oldest_block);
    struct report *report = find_or_add_report(schedule, request->key);
    report->request = *request;
    report->first_block = band_reader_block_of(schedule->space.reader, request->first_sample);
    report->end_block = band_reader_block_of(schedule->space.reader,
                                             request->first_sample + request->sample_count) +
                        1;
    start_work(schedule, report, oldest_block, oldest.position > 0);
    if (!report->search)
        return;
    report->search->request = *request;
    report->search->end_block = report->end_block;
    if (!request->is_ongoing && !search_is_ready(report->search))
        end_search(report);
}

/* ---- Running ---- */

struct schedule *schedule_create(const struct schedule_config *config)
{
    struct schedule *schedule = g_new0(struct schedule, 1);
    schedule->space.config = *config;
    schedule->reports = g_ptr_array_new_with_free_func(free_report);
    schedule->space.stations = g_ptr_array_new_with_free_func(g_free);
    schedule->channels = g_ptr_array_new();
    return schedule;
}

void schedule_destroy(struct schedule *schedule)
{
    end_all(schedule);
    g_ptr_array_unref(schedule->reports);
    g_ptr_array_unref(schedule->space.stations);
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

static struct turn turn_of_excerpt(const struct report *report)
{
    return (struct turn){is_excerpt_ready(report) ? excerpt_next_block(report->excerpt) : INT64_MAX,
                         report->request.tuning.frequency_hz};
}

static struct turn turn_of_station(const struct followed *station)
{
    return (struct turn){followed_is_active(station) ? followed_next_block(station) : INT64_MAX,
                         station->request.tuning.frequency_hz};
}

static bool is_same_turn(struct turn a, struct turn b)
{
    return a.block == b.block && a.centre_hz == b.centre_hz;
}

static struct turn earlier(struct turn a, struct turn b)
{
    return b.block < a.block ? b : a;
}

static struct turn next_turn(const struct schedule *schedule)
{
    struct turn first = {.block = INT64_MAX};
    for (guint i = 0; i < schedule->reports->len; i++)
        first = earlier(first, earlier(turn_of_search(report_at(schedule, i)),
                                       turn_of_excerpt(report_at(schedule, i))));
    for (guint i = 0; i < schedule->space.stations->len; i++)
        first = earlier(first, turn_of_station(followed_at(&schedule->space, i)));
    return first;
}

uint64_t schedule_needed_sample(const struct schedule *schedule)
{
    int64_t block = next_turn(schedule).block;
    return block == INT64_MAX ? 0 : band_reader_end_sample(schedule->space.reader, block);
}

void schedule_step(struct schedule *schedule)
{
    struct turn turn = next_turn(schedule);
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    g_ptr_array_set_size(schedule->channels, 0);
    for (guint i = 0; i < schedule->space.stations->len; i++) {
        struct followed *station = followed_at(&schedule->space, i);
        if (!is_same_turn(turn_of_station(station), turn))
            continue;
        g_ptr_array_add(due, station);
        if (station->probe)
            probe_list_channels(station->probe, schedule->channels);
        else
            call_list_channels(station->call, schedule->channels);
    }
    for (guint i = 0; i < schedule->reports->len; i++)
        if (is_same_turn(turn_of_excerpt(report_at(schedule, i)), turn))
            list_excerpt(schedule, report_at(schedule, i));
    struct error err;
    const struct band_block *block = band_reader_read(schedule->space.reader, turn.centre_hz,
                                                      turn.block, schedule->channels, &err);
    if (!block) {
        end_all(schedule);
        schedule->space.config.on_outcome(schedule->space.config.context, CALL_LOST, &err);
        return;
    }
    for (guint i = 0; i < due->len; i++)
        if (followed_is_active(due->pdata[i]))
            followed_step(&schedule->space, due->pdata[i], block,
                          is_reported(schedule, due->pdata[i], block->index));
    for (guint i = 0; i < schedule->reports->len; i++) {
        struct report *report = report_at(schedule, i);
        if (is_same_turn(turn_of_search(report), turn))
            step_search(schedule, report, block);
        if (is_same_turn(turn_of_excerpt(report), turn))
            excerpt_take(report->excerpt, &schedule->space, block, &report->request.place);
    }
}

/* A search that waits for the detector holds nothing: a pipe stays within half a ring of that. */
uint64_t schedule_oldest_sample(const struct schedule *schedule)
{
    int64_t oldest = INT64_MAX;
    for (guint i = 0; i < schedule->reports->len; i++)
        oldest = MIN(oldest, turn_of_excerpt(report_at(schedule, i)).block);
    for (guint i = 0; i < schedule->reports->len; i++)
        if (turn_of_search(report_at(schedule, i)).block != INT64_MAX)
            oldest =
                MIN(oldest, report_at(schedule, i)->search->window_start - LOOK_BACK_BLOCKS - 1);
    for (guint i = 0; i < schedule->space.stations->len; i++)
        if (followed_is_active(followed_at(&schedule->space, i)))
            oldest = MIN(oldest,
                         followed_oldest_block(&schedule->space, followed_at(&schedule->space, i)));
    return oldest == INT64_MAX ? RING_NO_HOLD
                               : band_reader_first_sample(schedule->space.reader, oldest);
}

static bool may_find_call(const struct schedule *schedule, const struct call_place *place,
                          uint64_t settled)
{
    for (guint i = 0; i < schedule->reports->len; i++) {
        const struct report *report = report_at(schedule, i);
        const struct call_place *other = &report->request.place;
        /* An event that is too short for a call may be the start of one. */
        if (!report->is_searched && other->time_s == place->time_s &&
            settled < band_reader_end_sample(schedule->space.reader,
                                             report->end_block + mode_hang_blocks(MODE_NFM)))
            return true;
        if (turn_of_search(report).block != INT64_MAX && overlap(other->band, place->band, 0) &&
            other->time_s < place->time_s + place->duration_s +
                                (double)mode_hang_blocks(MODE_NFM) *
                                    band_reader_block_s(schedule->space.reader))
            return true;
    }
    for (guint i = 0; i < schedule->space.stations->len; i++)
        if (followed_is_active(followed_at(&schedule->space, i)) &&
            saved_call_matches(&followed_at(&schedule->space, i)->place, place))
            return true;
    return false;
}

/* Such a call may go on for longer than its first events are remembered. */
static bool is_inside_call(const struct schedule *schedule, const struct report *report)
{
    const struct followed *station = followed_find_saving(&schedule->space, &report->request.place);
    int64_t middle = (report->first_block + report->end_block) / 2;
    return station && station->first_block <= middle && call_last_block(station->call) >= middle;
}

void schedule_settle(struct schedule *schedule, uint64_t settled)
{
    for (guint i = 0; i < schedule->reports->len; i++) {
        struct report *report = report_at(schedule, i);
        if (!report->excerpt || report->request.is_ongoing || is_excerpt_ready(report))
            continue;
        if (is_inside_call(schedule, report))
            drop_excerpt(schedule, report);
        else if (!may_find_call(schedule, &report->request.place, settled))
            end_excerpt(schedule, report);
    }
}

bool schedule_is_busy_with(const struct schedule *schedule, const struct call_place *place,
                           uint64_t settled)
{
    for (guint i = 0; i < schedule->reports->len; i++) {
        const struct report *report = report_at(schedule, i);
        if (report->excerpt && report->request.place.time_s == place->time_s &&
            overlap(report->request.place.band, place->band, 0))
            return true;
    }
    return may_find_call(schedule, place, settled);
}

size_t schedule_count_recording(const struct schedule *schedule)
{
    return followed_count_recording(&schedule->space);
}
