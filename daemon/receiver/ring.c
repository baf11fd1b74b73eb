#include "receiver/ring.h"

#include <string.h>

#include "base/clock.h"

enum {
    MAX_SEGMENTS = 2048,
    /* Each segment has its own time stamp, so a long run is cut into this many for a full ring. */
    STAMPS_PER_RING = 512,
    /* Bounds how long anyone holds the lock. */
    MAX_COPY_SAMPLES = 1 << 16,
};

struct segment {
    struct ring_span span;
    uint64_t clipped_from, clipped_until;
};

struct hold {
    const void *holder;
    uint64_t position;
};

struct ring {
    pthread_mutex_t mutex;
    pthread_cond_t consumed;
    unsigned char *bytes;
    size_t sample_bytes, capacity;
    uint64_t head;
    uint64_t run_position; /* of the latest gap or change of settings */
    bool has_ended;
    double written_s;
    GArray *holds; /* struct hold */
    uint64_t segments_made;
    struct segment segments[MAX_SEGMENTS];

    /* Wakes come outside `mutex`, which the woken reader needs at once. */
    pthread_mutex_t wake_mutex;
    GSList *cursors; /* changed under both */
};

struct ring *ring_create(enum iq_format format, size_t capacity_samples)
{
    struct ring *ring = g_new0(struct ring, 1);
    ring->sample_bytes = iq_sample_bytes(format);
    ring->capacity = capacity_samples;
    ring->holds = g_array_new(false, false, sizeof(struct hold));
    ring->bytes = g_malloc_n(capacity_samples, ring->sample_bytes);
    /* Takes the pages now, so that memory use is flat from the start. */
    memset(ring->bytes, 0xff, capacity_samples * ring->sample_bytes);
    return ring;
}

void ring_destroy(struct ring *ring)
{
    if (!ring)
        return;
    g_slist_free(ring->cursors);
    g_array_unref(ring->holds);
    g_free(ring->bytes);
    g_free(ring);
}

static struct segment *segment_number(struct ring *ring, uint64_t number)
{
    return &ring->segments[number % MAX_SEGMENTS];
}

/* The oldest position that can still be read after writing that much more. */
static uint64_t oldest_after(struct ring *ring, size_t more_samples, size_t more_segments)
{
    uint64_t head = ring->head + more_samples;
    uint64_t segments = ring->segments_made + more_segments;
    uint64_t by_samples = head > ring->capacity ? head - ring->capacity : 0;
    uint64_t by_segments =
        segments > MAX_SEGMENTS ? segment_number(ring, segments - MAX_SEGMENTS)->span.position : 0;
    return MAX(by_samples, by_segments);
}

static bool is_too_far_ahead(struct ring *ring, size_t count)
{
    for (const GSList *link = ring->cursors; link; link = link->next) {
        const struct ring_cursor *cursor = link->data;
        if (cursor->sets_pace && (ring->head - cursor->position > ring->capacity / 2 ||
                                  cursor->position < oldest_after(ring, count, 1)))
            return true;
    }
    for (guint i = 0; i < ring->holds->len; i++)
        if (g_array_index(ring->holds, struct hold, i).position < oldest_after(ring, count, 1))
            return true;
    return false;
}

static struct segment *segment_to_extend(struct ring *ring, const struct ring_span *span)
{
    struct segment *last = segment_number(ring, ring->segments_made - 1);
    bool continues = ring->segments_made > 0 && last->span.run == span->run &&
                     last->span.params.tuning.generation == span->params.tuning.generation;
    bool has_same_calibration = same_or_unknown(last->span.params.tuning.calibration_db,
                                                span->params.tuning.calibration_db);
    if (continues && has_same_calibration && last->span.count < ring->capacity / STAMPS_PER_RING)
        return last;
    if (!continues)
        ring->run_position = ring->head;

    struct segment *next = segment_number(ring, ring->segments_made++);
    *next = (struct segment){.span = *span};
    next->span.position = ring->head;
    next->span.count = 0;
    return next;
}

/* Where a position is in memory, and how many of `count` samples lie there before the wrap. */
static unsigned char *locate(struct ring *ring, uint64_t position, size_t *count)
{
    size_t index = (size_t)(position % ring->capacity);
    *count = MIN(*count, MIN(ring->capacity - index, MAX_COPY_SAMPLES));
    return ring->bytes + index * ring->sample_bytes;
}

static void skip_in_span(struct ring_span *span, size_t count)
{
    span->position += count;
    span->first_sample += count;
    span->time_s += (double)count / span->params.tuning.sample_rate_hz;
    span->count -= count;
}

static void wake_cursors(struct ring *ring, uint64_t head)
{
    pthread_mutex_lock(&ring->wake_mutex);
    for (const GSList *link = ring->cursors; link; link = link->next) {
        struct ring_cursor *cursor = link->data;
        uint64_t position = cursor->wake_position;
        if (position > 0 && position <= head &&
            atomic_compare_exchange_strong(&cursor->wake_position, &position, 0))
            cursor->wake(cursor->context);
    }
    pthread_mutex_unlock(&ring->wake_mutex);
}

/* Returns how many samples it wrote. */
static size_t write_part(struct ring *ring, const struct ring_span *span, const void *samples,
                         bool may_wait, bool *has_waited)
{
    pthread_mutex_lock(&ring->mutex);
    size_t count = span->count;
    unsigned char *target = locate(ring, ring->head, &count);
    while (may_wait && !ring->has_ended && is_too_far_ahead(ring, count)) {
        *has_waited = true;
        pthread_cond_wait(&ring->consumed, &ring->mutex);
    }

    struct segment *segment = segment_to_extend(ring, span);
    memcpy(target, samples, count * ring->sample_bytes);
    if (span->is_clipped) {
        if (segment->clipped_until == 0)
            segment->clipped_from = ring->head;
        segment->clipped_until = ring->head + count;
    }
    segment->span.count += count;
    uint64_t head = ring->head += count;
    ring->written_s = clock_monotonic_s();
    pthread_mutex_unlock(&ring->mutex);
    wake_cursors(ring, head);
    return count;
}

bool ring_write(struct ring *ring, const struct ring_span *span, const void *samples, bool may_wait)
{
    const unsigned char *next = samples;
    bool has_waited = false;
    for (struct ring_span rest = *span; rest.count > 0;) {
        size_t count = write_part(ring, &rest, next, may_wait, &has_waited);
        next += count * ring->sample_bytes;
        skip_in_span(&rest, count);
    }
    return has_waited;
}

void ring_end(struct ring *ring)
{
    pthread_mutex_lock(&ring->mutex);
    ring->has_ended = true;
    pthread_cond_broadcast(&ring->consumed);
    pthread_mutex_unlock(&ring->mutex);
    wake_cursors(ring, UINT64_MAX);
}

void ring_attach(struct ring *ring, struct ring_cursor *cursor)
{
    pthread_mutex_lock(&ring->wake_mutex);
    pthread_mutex_lock(&ring->mutex);
    cursor->position = ring->head;
    ring->cursors = g_slist_prepend(ring->cursors, cursor);
    pthread_mutex_unlock(&ring->mutex);
    pthread_mutex_unlock(&ring->wake_mutex);
}

void ring_detach(struct ring *ring, struct ring_cursor *cursor)
{
    pthread_mutex_lock(&ring->wake_mutex);
    pthread_mutex_lock(&ring->mutex);
    ring->cursors = g_slist_remove(ring->cursors, cursor);
    pthread_cond_signal(&ring->consumed);
    pthread_mutex_unlock(&ring->mutex);
    pthread_mutex_unlock(&ring->wake_mutex);
}

void ring_seek(struct ring *ring, struct ring_cursor *cursor, size_t back_samples)
{
    pthread_mutex_lock(&ring->mutex);
    uint64_t back = MIN(MIN(back_samples, ring->capacity / 2), ring->head - ring->run_position);
    cursor->position = ring->head - back;
    pthread_cond_signal(&ring->consumed);
    pthread_mutex_unlock(&ring->mutex);
}

uint64_t ring_backlog(struct ring *ring, const struct ring_cursor *cursor)
{
    pthread_mutex_lock(&ring->mutex);
    uint64_t backlog = ring->head - cursor->position;
    pthread_mutex_unlock(&ring->mutex);
    return backlog;
}

void ring_request_wake(struct ring *ring, struct ring_cursor *cursor, uint64_t samples)
{
    pthread_mutex_lock(&ring->mutex);
    bool is_due = ring->has_ended || ring->head - cursor->position >= samples;
    cursor->wake_position = is_due ? 0 : cursor->position + samples;
    pthread_mutex_unlock(&ring->mutex);
    if (is_due)
        cursor->wake(cursor->context);
}

static struct ring_span describe(struct ring *ring, uint64_t position)
{
    uint64_t number = ring->segments_made - 1;
    while (segment_number(ring, number)->span.position > position)
        number--;
    const struct segment *segment = segment_number(ring, number);

    struct ring_span span = segment->span;
    skip_in_span(&span, (size_t)(position - segment->span.position));
    locate(ring, position, &span.count);
    span.is_clipped =
        position < segment->clipped_until && position + span.count > segment->clipped_from;
    return span;
}

enum ring_result ring_peek(struct ring *ring, struct ring_cursor *cursor, struct ring_span *span,
                           uint64_t *skipped)
{
    pthread_mutex_lock(&ring->mutex);
    *skipped = 0;
    if (cursor->position < oldest_after(ring, 0, 0)) {
        *skipped = segment_number(ring, ring->segments_made - 1)->span.position - cursor->position;
        cursor->position += *skipped;
    }

    enum ring_result result = ring->has_ended ? RING_ENDED : RING_EMPTY;
    if (cursor->position < ring->head) {
        *span = describe(ring, cursor->position);
        result = RING_SAMPLES;
    }
    pthread_mutex_unlock(&ring->mutex);
    return result;
}

bool ring_read(struct ring *ring, struct ring_cursor *cursor, const struct ring_span *span,
               void *samples)
{
    pthread_mutex_lock(&ring->mutex);
    bool is_intact =
        cursor->position == span->position && span->position >= oldest_after(ring, 0, 0);
    if (is_intact) {
        size_t count = span->count;
        const unsigned char *source = locate(ring, cursor->position, &count);
        if (samples)
            memcpy(samples, source, count * ring->sample_bytes);
        cursor->position += count;
        pthread_cond_signal(&ring->consumed);
    }
    pthread_mutex_unlock(&ring->mutex);
    return is_intact;
}

size_t ring_capacity(const struct ring *ring)
{
    return ring->capacity;
}

bool ring_get_extent(struct ring *ring, struct ring_extent *extent)
{
    pthread_mutex_lock(&ring->mutex);
    bool has_samples = ring->head > 0;
    if (has_samples) {
        struct ring_span end = describe(ring, ring->head);
        *extent = (struct ring_extent){describe(ring, oldest_after(ring, 0, 0)).time_s,
                                       end.time_s,
                                       end.first_sample,
                                       end.params.tuning.sample_rate_hz,
                                       ring->written_s,
                                       ring->has_ended};
    }
    pthread_mutex_unlock(&ring->mutex);
    return has_samples;
}

GArray *ring_list_spans(struct ring *ring, size_t margin_samples)
{
    GArray *spans = g_array_sized_new(false, false, sizeof(struct ring_span), MAX_SEGMENTS);
    pthread_mutex_lock(&ring->mutex);
    uint64_t oldest = oldest_after(ring, ring->has_ended ? 0 : margin_samples, 0);
    for (uint64_t number = ring->segments_made - MIN(ring->segments_made, MAX_SEGMENTS);
         number < ring->segments_made; number++) {
        const struct segment *segment = segment_number(ring, number);
        if (segment->span.position + segment->span.count <= oldest)
            continue;
        struct ring_span span = segment->span;
        skip_in_span(&span, (size_t)(MAX(span.position, oldest) - span.position));
        g_array_append_val(spans, span);
    }
    pthread_mutex_unlock(&ring->mutex);
    return spans;
}

bool ring_copy(struct ring *ring, uint64_t position, void *samples, size_t count)
{
    struct ring_cursor cursor = {.position = position};
    while (cursor.position < position + count) {
        size_t done = (size_t)(cursor.position - position);
        size_t step = MIN(count - done, MAX_COPY_SAMPLES);
        unsigned char *target = (unsigned char *)samples + done * ring->sample_bytes;
        /* Fresh pages are slow to take, so that is done outside the lock. */
        memset(target, 0, step * ring->sample_bytes);
        if (!ring_read(ring, &cursor,
                       &(struct ring_span){.position = cursor.position, .count = step}, target))
            return false;
    }
    return true;
}

/* Of that sample or, if it is not there, of the next that is. */
static uint64_t position_of(struct ring *ring, uint64_t sample)
{
    uint64_t oldest = oldest_after(ring, 0, 0), position = ring->head;
    for (uint64_t number = ring->segments_made; position > oldest; number--) {
        const struct segment *segment = segment_number(ring, number - 1);
        position = segment->span.position;
        if (segment->span.first_sample <= sample)
            return MAX(oldest,
                       position + MIN(sample - segment->span.first_sample, segment->span.count));
    }
    return oldest;
}

bool ring_find(struct ring *ring, uint64_t sample, struct ring_span *span)
{
    pthread_mutex_lock(&ring->mutex);
    uint64_t position = position_of(ring, sample);
    bool is_found = position < ring->head;
    if (is_found)
        *span = describe(ring, position);
    pthread_mutex_unlock(&ring->mutex);
    return is_found;
}

void ring_hold(struct ring *ring, const void *holder, uint64_t sample)
{
    pthread_mutex_lock(&ring->mutex);
    for (guint i = ring->holds->len; i-- > 0;)
        if (g_array_index(ring->holds, struct hold, i).holder == holder)
            g_array_remove_index_fast(ring->holds, i);
    if (sample != RING_NO_HOLD)
        g_array_append_val(ring->holds, ((struct hold){holder, position_of(ring, sample)}));
    pthread_cond_signal(&ring->consumed);
    pthread_mutex_unlock(&ring->mutex);
}
