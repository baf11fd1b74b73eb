#include "features/capture/capture_plan.h"

#include <math.h>

enum {
    MAX_PLANNED = 1024,
    /* A capture takes no more margins after this many events, and notes no more than twice that. */
    FULL_MEMBERS = 1000,
};

static const double full_quota_share = 0.125, max_quota_share = 0.5;
/* A tar header holds a size under 8 GiB. */
static const double max_bytes = 8e9;
static const double max_wait_s = 1;

/* A request, in samples. */
struct sample_bounds {
    uint64_t start, end;  /* of the event, as far as it is to be kept */
    uint64_t first, last; /* with its margins */
    uint64_t full, most;  /* lengths of a capture */
};

static struct sample_bounds bounds_for(const struct capture_plan *plan,
                                       const struct capture_request *request, uint64_t start)
{
    double rate_hz = request->tuning.sample_rate_hz;
    double sample_bytes = (double)iq_sample_bytes(request->tuning.format);
    double limit = (request->before_s + request->max_s + request->after_s) * rate_hz;
    double most =
        fmin(2 * limit, fmin(plan->quota_bytes * max_quota_share, max_bytes) / sample_bytes);
    uint64_t before = (uint64_t)llround(fmin(request->before_s * rate_hz, most / 2));
    uint64_t end = request->note.first_sample + request->note.sample_count;
    uint64_t stop = start + (uint64_t)llround(request->max_s * rate_hz);
    uint64_t last = end + (uint64_t)llround(request->after_s * rate_hz);
    return (struct sample_bounds){
        start,
        MIN(end, stop),
        MAX(start - MIN(before, start), MIN(plan->oldest_sample, start)),
        request->is_ongoing || end > stop ? MIN(last, stop) : last,
        (uint64_t)fmin(limit, plan->quota_bytes * full_quota_share / sample_bytes),
        (uint64_t)most};
}

struct planned_capture *capture_plan_find(const struct capture_plan *plan, uint64_t number)
{
    for (const GList *link = plan->captures.tail; link; link = link->prev)
        if (((struct planned_capture *)link->data)->number == number)
            return link->data;
    return NULL;
}

static bool is_full(const struct planned_capture *capture, const struct sample_bounds *bounds)
{
    guint count = capture->members->len;
    return count >= FULL_MEMBERS ||
           (count > 0 &&
            bounds->start >
                g_array_index(capture->members, struct capture_member, 0).kept_from + bounds->full);
}

/* The capture that has most of the event, or else one that its margins or another event link it to.
 */
static struct planned_capture *choose(const struct capture_plan *plan,
                                      const struct capture_request *request,
                                      const struct sample_bounds *bounds)
{
    struct planned_capture *best = NULL;
    int64_t most = INT64_MIN;
    for (const GList *link = plan->captures.head; link; link = link->next) {
        struct planned_capture *capture = link->data;
        if (!iq_capture_same_tuning(&capture->tuning, &request->tuning))
            continue;
        int64_t shared = (int64_t)(MIN(bounds->end, capture->end_sample) -
                                   MAX(bounds->start, capture->first_sample));
        bool is_last = !link->next && bounds->start >= capture->first_sample;
        bool is_linked =
            (bounds->first <= capture->end_sample && bounds->last >= capture->first_sample) ||
            (is_last && plan->settled_sample < capture->end_sample);
        bool takes = capture->is_closed ? bounds->start >= capture->first_sample &&
                                              bounds->end <= capture->end_sample
                                        : shared > 0 || (is_linked && !is_full(capture, bounds)) ||
                                              (is_last && planned_capture_is_growing(capture));
        if (takes && shared > most) {
            best = capture;
            most = shared;
        }
    }
    return best;
}

static int compare_starts(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return ((const struct planned_capture *)a)->first_sample <=
                   ((const struct planned_capture *)b)->first_sample
               ? -1
               : 1;
}

/* An empty capture at the first of the event's samples that no other has. NULL if there is none. */
static struct planned_capture *begin(struct capture_plan *plan,
                                     const struct capture_request *request,
                                     const struct sample_bounds *bounds)
{
    uint64_t first = MAX(bounds->start, plan->saved.end_sample);
    for (const GList *link = plan->captures.head; link; link = link->next) {
        const struct planned_capture *other = link->data;
        if (other->written_sample || other->is_closed || other->first_sample <= first)
            first = MAX(first, other->end_sample);
    }
    if (first >= bounds->end || plan->captures.length >= MAX_PLANNED)
        return NULL;
    struct planned_capture *capture = g_new(struct planned_capture, 1);
    *capture = (struct planned_capture){request->new_number,
                                        request->tuning,
                                        request->container,
                                        first,
                                        first,
                                        .members = capture_members_create()};
    g_queue_insert_sorted(&plan->captures, capture, compare_starts, NULL);
    return capture;
}

/* As far as its neighbours and its limits allow. Returns false if its end can go no further. */
static bool extend(struct capture_plan *plan, struct planned_capture *capture,
                   const struct sample_bounds *bounds)
{
    const GList *link = g_queue_find(&plan->captures, capture);
    const struct planned_capture *before = link->prev ? link->prev->data : &plan->saved;
    if (!capture->written_sample)
        capture->first_sample =
            MIN(capture->first_sample,
                MAX(MAX(bounds->first, before->end_sample),
                    capture->end_sample - MIN(capture->end_sample, bounds->most)));
    uint64_t limit = capture->first_sample + bounds->most;
    if (link->next)
        limit = MIN(limit, ((const struct planned_capture *)link->next->data)->first_sample);
    uint64_t end = is_full(capture, bounds) ? bounds->end : bounds->last;
    capture->end_sample = MAX(capture->end_sample, MIN(end, limit));
    return end < limit;
}

uint64_t capture_plan_add(struct capture_plan *plan, const struct capture_request *request,
                          bool *is_truncated)
{
    const struct iq_capture_note *note = &request->note;
    uint64_t end = note->first_sample + note->sample_count;
    struct planned_capture *capture = capture_plan_find(plan, request->number);
    struct capture_member *member = capture_member_find(capture, request->key);
    struct sample_bounds bounds = bounds_for(
        plan, request, member ? member->kept_from : MAX(note->first_sample, plan->oldest_sample));
    if (!request->number && bounds.start < bounds.end) {
        capture = choose(plan, request, &bounds);
        capture = capture ? capture : begin(plan, request, &bounds);
    }
    if (!capture) {
        const struct planned_capture *saved = &plan->saved;
        bool is_saved = request->number
                            ? request->number == saved->number
                            : note->first_sample < saved->end_sample && end > saved->first_sample;
        *is_truncated = is_saved
                            ? note->first_sample < saved->first_sample || end > saved->end_sample
                            : request->number != 0;
        return is_saved ? saved->number : request->number;
    }

    bool may_grow = !capture->is_closed && extend(plan, capture, &bounds) && bounds.end == end;
    *is_truncated = note->first_sample < capture->first_sample || end > capture->end_sample;
    if (capture->is_closed)
        return capture->number;
    /* An archive can be fetched as bare samples too. */
    if (request->container == IQ_CAPTURE_SIGMF)
        capture->container = IQ_CAPTURE_SIGMF;
    capture->wait_samples =
        MAX(capture->wait_samples,
            (uint64_t)(fmin(request->before_s, max_wait_s) * request->tuning.sample_rate_hz));
    if (member || capture->members->len < 2 * FULL_MEMBERS) {
        member = capture_member_set(capture, member, request, *is_truncated);
        member->is_growing = request->is_ongoing && may_grow;
        member->kept_from = bounds.start;
    }
    return capture->number;
}

void capture_plan_pop(struct capture_plan *plan)
{
    g_autofree struct planned_capture *capture = g_queue_pop_head(&plan->captures);
    g_array_unref(capture->members);
    plan->saved = *capture;
    plan->saved.members = plan->saved.waiters = NULL;
}
