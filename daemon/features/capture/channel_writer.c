#include "features/capture/channel_writer.h"

#include <string.h>

#include "features/capture/channel_file.h"

enum {
    MAX_HELD_SAMPLES = 1 << 20
};

static const double scale_after_s = 1;
/* For a signal that goes on, so that noise and fading seldom begin a new segment. */
static const double headroom = 1.25;

struct channel_writer {
    struct ring_cut_request request;
    struct ring_cut *cut;
    struct capture_file *file;
    uint64_t events_end; /* in the output */
    GArray *held;        /* float complex, not yet written */
    uint64_t written, clipped;
    double scale; /* 0 until it is chosen */
};

struct channel_writer *channel_writer_open(struct channel_cutter *cutter, struct ring *ring,
                                           struct capture_dir *dir,
                                           const struct ring_cut_request *request,
                                           struct error *err)
{
    struct ring_cut *cut = ring_cut_open(cutter, ring, request, err);
    if (!cut)
        return NULL;
    /* In a channel the spike would lie off centre, and jam a decoder. */
    ring_cut_remove_dc(cut);
    struct channel_writer *writer = g_new(struct channel_writer, 1);
    *writer = (struct channel_writer){*request, cut, capture_file_create(dir, IQ_CAPTURE_SIGMF),
                                      .held = g_array_new(false, false, sizeof(float complex))};
    return writer;
}

void channel_writer_destroy(struct channel_writer *writer)
{
    if (!writer)
        return;
    ring_cut_destroy(writer->cut);
    capture_file_destroy(writer->file);
    g_array_unref(writer->held);
    g_free(writer);
}

const struct ring_cut_info *channel_writer_get_info(const struct channel_writer *writer)
{
    return ring_cut_get_info(writer->cut);
}

static uint64_t output_index(const struct channel_writer *writer, uint64_t sample)
{
    const struct ring_cut_info *info = ring_cut_get_info(writer->cut);
    return (uint64_t)llround((double)(MAX(sample, info->first_sample) - info->first_sample) *
                             writer->request.rate_hz / info->params.tuning.sample_rate_hz);
}

static size_t held_index(const struct channel_writer *writer, uint64_t index)
{
    return CLAMP(index, writer->written, writer->written + writer->held->len) - writer->written;
}

static bool read_held(void *context, uint64_t position, void *bytes, size_t count)
{
    struct channel_writer *writer = context;
    writer->clipped +=
        channel_file_encode(&g_array_index(writer->held, float complex, position - writer->written),
                            count, writer->scale, bytes);
    return true;
}

static bool write_held(struct channel_writer *writer, bool is_last, struct error *err)
{
    const float complex *samples = (const float complex *)writer->held->data;
    size_t count = writer->held->len;
    uint64_t start = output_index(writer, writer->request.anchor_sample);
    bool is_early = (double)count < (double)start + scale_after_s * writer->request.rate_hz;
    if (count == 0 || (writer->scale == 0 && !is_last && is_early && count < MAX_HELD_SAMPLES))
        return true;

    size_t from = held_index(writer, start), to = held_index(writer, writer->events_end);
    /* A long margin is written before any of the events is at hand, with a scale of its own. */
    bool is_margin = from == count;
    double peak = is_margin ? channel_file_peak(samples, count)
                            : channel_file_peak(samples + from, MAX(from, to) - from);
    if (peak >= writer->scale || (!is_margin && writer->written <= start))
        writer->scale = channel_file_scale(is_last ? peak : headroom * peak);

    struct iq_capture_segment segment = channel_file_segment(
        &writer->request, ring_cut_get_info(writer->cut), writer->written, count);
    segment.scale = writer->scale;
    g_autoptr(GArray) segments = g_array_new(false, false, sizeof segment);
    g_array_append_val(segments, segment);
    if (!capture_file_append(
            writer->file, &(struct iq_capture){IQ_CU8, segments, .read = read_held, writer}, err))
        return false;
    writer->written += count;
    g_array_set_size(writer->held, 0);
    return true;
}

bool channel_writer_advance(struct channel_writer *writer, uint64_t end_sample, uint64_t events_end,
                            struct error *err)
{
    writer->events_end = output_index(writer, events_end);
    return ring_cut_advance(writer->cut, end_sample, writer->held, err) &&
           write_held(writer, false, err);
}

bool channel_writer_finish(struct channel_writer *writer, uint64_t end_sample, uint64_t number,
                           const struct iq_capture *about, struct error *err)
{
    uint64_t base =
        channel_file_segment(&writer->request, ring_cut_get_info(writer->cut), 0, 0).first_sample;
    g_autofree struct iq_capture_note *notes =
        g_memdup2(about->notes, about->note_count * sizeof *notes);
    for (size_t i = 0; i < about->note_count; i++) {
        uint64_t first = output_index(writer, notes[i].first_sample);
        uint64_t end = output_index(writer, notes[i].first_sample + notes[i].sample_count);
        writer->events_end = MAX(writer->events_end, end);
        notes[i].first_sample = base + first;
        notes[i].sample_count = MAX(end - first, 1);
    }
    if (!ring_cut_finish(writer->cut, end_sample, writer->held, err) ||
        !write_held(writer, true, err))
        return false;
    struct iq_capture whole = *about;
    whole.notes = notes;
    whole.clipped_samples = writer->clipped;
    return capture_file_finish(writer->file, number, &whole, err);
}
