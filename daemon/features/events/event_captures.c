#include "features/events/event_captures.h"

#include <math.h>
#include <stdatomic.h>

static struct call_place place_of(const struct event *event)
{
    return (struct call_place){event->time_s,
                               event->duration_s,
                               {round(event->frequency_hz - event->bandwidth_hz / 2),
                                round(event->frequency_hz + event->bandwidth_hz / 2)},
                               event->peak_hz};
}

static void request_iq(struct event_captures *captures, struct event_record *record,
                       const struct rule_match *match, enum capture_kind kind, bool has_ended,
                       uint64_t least_number)
{
    const struct event *event = &record->event;
    uint64_t *number = kind == CAPTURE_CHANNEL ? &record->channel_capture : &record->capture;
    g_autofree char *comment = g_strdup_printf("peak %.1f dBFS, SNR %.1f dB%s", event->peak_dbfs,
                                               event->snr_db, event->clipping ? ", clipping" : "");
    struct capture_request request = {
        .number = *number,
        .new_number = MAX(least_number, captures->last_number + 1),
        .key = event->key,
        .is_ongoing = !has_ended,
        .note = {event->first_sample, event->sample_count, place_of(event).band,
                 match->names->child->valuestring, comment},
        .tuning = event->tuning,
        .before_s = match->wishes[kind].before_s,
        .after_s = match->wishes[kind].after_s,
        .max_s = match->wishes[kind].max_s,
        .container = kind == CAPTURE_CHANNEL ? IQ_CAPTURE_SIGMF : match->container,
        .is_channel = kind == CAPTURE_CHANNEL,
        .peak_dbfs = event->peak_dbfs};
    bool is_truncated = false;
    *number = capture_worker_add(captures->worker, &request, &is_truncated);
    captures->last_number = MAX(captures->last_number, *number);
    if (kind == CAPTURE_BAND || !record->capture)
        record->is_capture_truncated = is_truncated;
}

void event_captures_request(struct event_captures *captures, struct event_record *record,
                            const struct rule_match *match, unsigned kinds, bool has_ended,
                            uint64_t least_number)
{
    for (enum capture_kind kind = CAPTURE_BAND; kind <= CAPTURE_CHANNEL; kind++)
        if (kinds & 1U << kind)
            request_iq(captures, record, match, kind, has_ended, least_number);
    if (!(kinds & 1U << CAPTURE_AUDIO))
        return;
    const struct event *event = &record->event;
    record->is_recorded = true;
    call_recorder_add(captures->recorder,
                      &(struct call_request){.key = event->key,
                                             .is_ongoing = !has_ended,
                                             .place = place_of(event),
                                             .first_sample = event->first_sample,
                                             .sample_count = event->sample_count,
                                             .tuning = event->tuning,
                                             .mode = match->mode,
                                             .before_s = match->wishes[CAPTURE_AUDIO].before_s,
                                             .after_s = match->wishes[CAPTURE_AUDIO].after_s,
                                             .wanted = match->wanted});
}

void capture_outlook_add(struct capture_outlook *outlook, const struct event *event, unsigned kinds)
{
    if (kinds & ~(1U << CAPTURE_AUDIO))
        outlook->undecided_iq = MIN(outlook->undecided_iq, event->first_sample);
    if (kinds & 1U << CAPTURE_AUDIO)
        outlook->undecided_audio = MIN(outlook->undecided_audio, event->first_sample);
}

void event_captures_settle(const struct event_captures *captures,
                           const struct capture_outlook *outlook)
{
    if (captures->worker)
        capture_worker_settle(captures->worker, MIN(outlook->settled, outlook->undecided_iq),
                              outlook->undecided_iq, outlook->now);
    if (captures->recorder)
        call_recorder_settle(captures->recorder, outlook->settled, outlook->undecided_audio,
                             outlook->now);
}

bool event_has_captures(const struct event_record *record)
{
    return record->capture || record->channel_capture || record->is_recorded;
}

struct waiting {
    atomic_int count;
    atomic_bool is_any_saved;
    struct capture_waiter waiter;
};

static void on_one_done(void *context, bool is_saved)
{
    struct waiting *waiting = context;
    if (is_saved)
        waiting->is_any_saved = true;
    if (--waiting->count > 0)
        return;
    waiting->waiter.on_done(waiting->waiter.context, waiting->is_any_saved);
    g_free(waiting);
}

void event_captures_notify(const struct event_captures *captures, const struct event_record *record,
                           capture_callback *on_done, void *context)
{
    struct waiting *waiting = g_new(struct waiting, 1);
    *waiting = (struct waiting){1 + (record->capture != 0) + (record->channel_capture != 0) +
                                    record->is_recorded,
                                .waiter = {on_done, context}};
    if (record->capture)
        capture_worker_notify(captures->worker, record->capture, on_one_done, waiting);
    if (record->channel_capture)
        capture_worker_notify(captures->worker, record->channel_capture, on_one_done, waiting);
    struct call_place place = place_of(&record->event);
    if (record->is_recorded)
        call_recorder_notify(captures->recorder, &place, on_one_done, waiting);
    on_one_done(waiting, false);
}

GPtrArray *event_captures_list(const struct event_captures *captures,
                               const struct event_record *record)
{
    struct call_place place = place_of(&record->event);
    char *names[CAPTURE_KINDS] = {
        record->capture ? capture_dir_name_of(captures->dir, record->capture) : NULL,
        record->channel_capture ? capture_dir_name_of(captures->dir, record->channel_capture)
                                : NULL};
    GPtrArray *list = g_ptr_array_new_with_free_func(g_free);
    for (size_t kind = 0; kind < CAPTURE_KINDS; kind++)
        if (names[kind])
            g_ptr_array_add(list, names[kind]);
    if (record->is_recorded)
        call_recorder_find(captures->recorder, &place, list);
    return list;
}
