#include "features/capture/channel_plan.h"

#include <math.h>

#include "features/capture/channel_file.h"

enum {
    MAX_PLANNED = 256,
    MAX_MEMBERS = 200,
};

/* A weak burst measures narrower than it is, and short pulses need their sidebands. */
static const double bandwidth_factor = 1.5, min_bandwidth_hz = 40e3;
/* The edges of a measured band are faint, so they may lie where the filter is up to 6 dB down. */
static const double edge_allowance = 1.1;
static const double max_shared_s = 10, max_shared_db = 6, max_shared_offset = 1.0 / 8;
/* One narrow event that lasts is no sensor's message, and is kept at a quarter of the rate. */
static const double measured_after_s = 2, lasting_s = 4, lasting_rate_hz = 62.5e3;

struct planned_channel *channel_plan_find(const struct channel_plan *plan, uint64_t number)
{
    for (const GList *link = plan->channels.tail; link; link = link->prev)
        if (((struct planned_channel *)link->data)->capture.number == number)
            return link->data;
    return NULL;
}

static uint64_t samples_in(const struct capture_request *request, double seconds)
{
    return (uint64_t)llround(seconds * request->tuning.sample_rate_hz);
}

static bool holds_band(const struct planned_channel *channel, struct frequency_range band)
{
    double reach_hz = edge_allowance * channel->bandwidth_hz / 2;
    return band.start_hz >= channel->centre_hz - reach_hz &&
           band.stop_hz <= channel->centre_hz + reach_hz;
}

static bool may_join(const struct planned_channel *channel, const struct capture_request *request)
{
    const struct planned_capture *capture = &channel->capture;
    const struct iq_capture_note *note = &request->note;
    double offset_hz = (note->band.start_hz + note->band.stop_hz) / 2 - channel->centre_hz;
    return !capture->is_closed && capture->members->len < MAX_MEMBERS &&
           iq_capture_same_tuning(&capture->tuning, &request->tuning) &&
           note->first_sample >= channel->events_start &&
           note->first_sample <= capture->end_sample + samples_in(request, request->before_s) &&
           note->first_sample <= channel->events_start + samples_in(request, max_shared_s) &&
           holds_band(channel, note->band) &&
           fabs(offset_hz) <= max_shared_offset * channel->bandwidth_hz &&
           fabs(request->peak_dbfs - channel->peak_dbfs) <= max_shared_db;
}

static struct planned_channel *join_or_begin(struct channel_plan *plan,
                                             const struct capture_request *request)
{
    for (const GList *link = plan->channels.tail; link; link = link->prev)
        if (may_join(link->data, request))
            return link->data;
    uint64_t start = MAX(request->note.first_sample, plan->oldest_sample);
    if (start >= request->note.first_sample + request->note.sample_count ||
        plan->channels.length >= MAX_PLANNED)
        return NULL;
    struct planned_channel *channel = g_new(struct planned_channel, 1);
    *channel = (struct planned_channel){{request->new_number, request->tuning, IQ_CAPTURE_SIGMF,
                                         start, start, .members = capture_members_create()},
                                        .events_start = start};
    g_queue_push_tail(&plan->channels, channel);
    return channel;
}

static void centre_on(struct planned_channel *channel, const struct capture_request *request)
{
    struct frequency_range band = request->note.band;
    channel->centre_hz = round((band.start_hz + band.stop_hz) / 2);
    double width_hz = band.stop_hz - band.start_hz;
    channel->bandwidth_hz = fmax(bandwidth_factor * width_hz, min_bandwidth_hz);
    if (width_hz < edge_allowance * CHANNEL_FILE_USUAL_BANDWIDTH_HZ)
        channel->bandwidth_hz = fmin(channel->bandwidth_hz, CHANNEL_FILE_USUAL_BANDWIDTH_HZ);
    channel->peak_dbfs = request->peak_dbfs;
}

static void extend(const struct channel_plan *plan, struct planned_channel *channel,
                   const struct capture_request *request)
{
    struct planned_capture *capture = &channel->capture;
    uint64_t start = request->note.first_sample, end = start + request->note.sample_count;
    uint64_t before = samples_in(request, request->before_s);
    if (!capture->written_sample)
        capture->first_sample =
            MIN(capture->first_sample, MAX(start - MIN(before, start), plan->oldest_sample));
    /* The margin after an event is added at its end, since the writer may reach it before. */
    capture->end_sample =
        MAX(capture->end_sample,
            request->is_ongoing ? end : end + samples_in(request, request->after_s));
    capture->wait_samples = MAX(capture->wait_samples, MIN(before, samples_in(request, 1)));
    channel->events_end = MAX(channel->events_end, end);
}

uint64_t channel_plan_add(struct channel_plan *plan, const struct capture_request *request,
                          bool *is_truncated)
{
    struct planned_channel *channel =
        request->number ? channel_plan_find(plan, request->number) : join_or_begin(plan, request);
    *is_truncated = request->number != 0;
    if (!channel || channel->capture.is_closed)
        return request->number;

    struct planned_capture *capture = &channel->capture;
    struct capture_member *member = capture_member_find(capture, request->key);
    if (!capture->written_sample && capture->members->len == (member ? 1 : 0))
        centre_on(channel, request);
    extend(plan, channel, request);
    *is_truncated = request->note.first_sample < capture->first_sample ||
                    !holds_band(channel, request->note.band);
    capture_member_set(capture, member, request, *is_truncated)->is_growing = request->is_ongoing;
    return capture->number;
}

static bool has_lasted(const struct planned_channel *channel, double seconds)
{
    return (double)(channel->events_end - channel->events_start) >=
           seconds * channel->capture.tuning.sample_rate_hz;
}

static bool is_one_narrow_event(const struct planned_channel *channel)
{
    return channel->capture.members->len == 1 &&
           channel->bandwidth_hz <= CHANNEL_CUT_MAX_BANDWIDTH * lasting_rate_hz;
}

bool planned_channel_is_measured(const struct planned_channel *channel)
{
    return has_lasted(channel, is_one_narrow_event(channel) ? lasting_s : measured_after_s);
}

double planned_channel_rate_hz(const struct planned_channel *channel)
{
    double rate_hz =
        channel_file_rate_hz(channel->bandwidth_hz, channel->capture.tuning.sample_rate_hz);
    return is_one_narrow_event(channel) && has_lasted(channel, lasting_s)
               ? fmin(rate_hz, lasting_rate_hz)
               : rate_hz;
}

void channel_plan_remove(struct channel_plan *plan, struct planned_channel *channel)
{
    g_queue_remove(&plan->channels, channel);
    g_array_unref(channel->capture.members);
    g_free(channel);
}
