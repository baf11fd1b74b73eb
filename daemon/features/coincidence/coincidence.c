#include "features/coincidence/coincidence.h"

#include <math.h>

/* Samples reach a daemon through USB buffers, so even equal clocks date them this far apart. */
static const double min_tolerance_s = 0.1;
/* Between two dongles that nobody has calibrated. */
static const double tuning_tolerance = 80e-6;
/* Bounds the work on a crowded band. */
enum {
    MAX_CANDIDATES = 256
};

static int compare_times(const void *a, const void *b)
{
    const struct reception *first = a, *second = b;
    return (first->event.time_s > second->event.time_s) -
           (first->event.time_s < second->event.time_s);
}

static bool is_identified(enum modulation_kind modulation)
{
    return modulation != MODULATION_NONE && modulation != MODULATION_UNKNOWN;
}

/* In steps of a quarter of the tolerance in frequency, or -1 if they cannot be the same. */
static int distance(const struct reception *first, const struct reception *later)
{
    const struct event *a = &first->event, *b = &later->event;
    double tolerance_s = min_tolerance_s + fabs(first->clock_offset_s - later->clock_offset_s);
    double tolerance_hz =
        fmax(a->bandwidth_hz, b->bandwidth_hz) / 2 + tuning_tolerance * fabs(a->frequency_hz);
    double steps = 4 * fabs(a->frequency_hz - b->frequency_hz) / tolerance_hz;
    bool is_as_long =
        a->is_truncated || b->is_truncated ||
        fabs(a->duration_s - b->duration_s) <= 0.01 + 0.3 * fmax(a->duration_s, b->duration_s);
    if (fabs(first->clock_offset_s) > COINCIDENCE_MAX_OFFSET_S ||
        b->time_s - a->time_s > tolerance_s || !(steps < 4) || !is_as_long ||
        (is_identified(first->modulation) && is_identified(later->modulation) &&
         first->modulation != later->modulation))
        return -1;
    for (const struct reception *each = first; each; each = each->next)
        if (each->receiver == later->receiver)
            return -1;
    return (int)steps;
}

/* Of equals the earliest, so that the repeats of a packet pair up in order whatever the clocks. */
static struct reception *find_first(const GPtrArray *firsts, const struct reception *later)
{
    struct reception *best = NULL;
    int least = INT_MAX;
    double earliest_s = later->event.time_s - min_tolerance_s - 2 * COINCIDENCE_MAX_OFFSET_S;
    for (guint i = firsts->len; i-- > 0 && firsts->len - i <= MAX_CANDIDATES;) {
        struct reception *first = firsts->pdata[i];
        if (first->event.time_s < earliest_s)
            break;
        int steps = distance(first, later);
        if (steps >= 0 && steps <= least) {
            best = first;
            least = steps;
        }
    }
    return best;
}

double coincidence_common_offset_s(const double *offsets_s, size_t count)
{
    double common_s = 0;
    size_t most = 0;
    for (size_t tried = 0; tried <= count; tried++) {
        double candidate_s = tried ? offsets_s[tried - 1] : 0;
        size_t agreeing = 0;
        for (size_t i = 0; i < count; i++)
            agreeing += fabs(offsets_s[i] - candidate_s) <= COINCIDENCE_MAX_OFFSET_S;
        if (agreeing > MAX(most, tried > 0)) {
            most = agreeing;
            common_s = candidate_s;
        }
    }
    return common_s;
}

GPtrArray *coincidence_join(GArray *receptions)
{
    g_array_sort(receptions, compare_times);
    GPtrArray *firsts = g_ptr_array_new();
    for (guint i = 0; i < receptions->len; i++) {
        struct reception *each = &g_array_index(receptions, struct reception, i);
        struct reception *first = fabs(each->clock_offset_s) <= COINCIDENCE_MAX_OFFSET_S
                                      ? find_first(firsts, each)
                                      : NULL;
        each->next = first ? first->next : NULL;
        if (first)
            first->next = each;
        else
            g_ptr_array_add(firsts, each);
    }
    return firsts;
}
