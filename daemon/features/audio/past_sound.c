#include "features/audio/past_sound.h"

#include "features/audio/demod/demodulator_bank.h"
#include "features/audio/ogg_opus.h"
#include "features/audio/wav.h"
#include "features/capture/capture.h"
#include "features/capture/iq_range.h"

enum {
    MAX_DOWNLOADS = 4,
    READ_SAMPLES = 1 << 16,
};

static const double longest_s = 600;
/* Less than this is the jitter of time stamps. */
static const double time_tolerance_s = 0.02;

struct job {
    struct past_sound wish;
    const struct opencl_context *opencl;
    struct ring *ring;
    bool removes_dc;
    struct iq_capture_download *file;

    struct demodulator_bank *bank; /* is kept if the samples must be taken again */
    double rate_hz;
    OggOpusEnc *opus;
    GByteArray *bytes;
    uint64_t samples; /* of sound */
};

struct memory_source {
    struct download_source source; /* first */
    GByteArray *bytes;
};

static ssize_t read_memory(struct download_source *source, void *bytes, size_t size,
                           uint64_t offset)
{
    memcpy(bytes, ((struct memory_source *)source)->bytes->data + offset, size);
    return (ssize_t)size;
}

static void free_memory(struct download_source *source)
{
    g_byte_array_unref(((struct memory_source *)source)->bytes);
    g_free(source);
}

/* Takes the pages. */
static void add_pages(struct job *job, GBytes *pages)
{
    size_t size = 0;
    const void *data = g_bytes_get_data(pages, &size);
    g_byte_array_append(job->bytes, data, (guint)size);
    g_bytes_unref(pages);
}

static void on_sound(void *context, const struct sound *sound)
{
    struct job *job = context;
    job->samples += sound->count;
    if (job->opus)
        add_pages(job, ogg_opus_append(job->opus, sound->samples, sound->count));
    else
        g_byte_array_append(job->bytes, (const void *)sound->samples,
                            (guint)(sound->count * sizeof *sound->samples));
}

static void add_silence(struct job *job, double seconds)
{
    struct sound silence = {0};
    for (int64_t left = sound_samples_in(seconds); left > 0; left -= SOUND_USUAL_SAMPLES) {
        silence.count = (size_t)MIN(left, SOUND_USUAL_SAMPLES);
        on_sound(job, &silence);
    }
}

static bool demodulate(struct job *job, const struct iq_capture *capture,
                       const struct iq_capture_segment *segment, uint64_t count, struct error *err)
{
    struct baseband_labels labels = {capture->format, segment->tuning.frequency_hz,
                                     segment->swap_iq, job->removes_dc};
    g_autofree void *raw = g_malloc_n(READ_SAMPLES, iq_sample_bytes(capture->format));
    for (uint64_t done = 0; done < count; done += READ_SAMPLES) {
        size_t part = MIN(count - done, READ_SAMPLES);
        if (!capture->read(capture->context, segment->position + done, raw, part))
            return error_set(err, ERROR_NOT_FOUND, "the samples were overwritten meanwhile");
        if (!demodulator_bank_push(job->bank, &labels, raw, part, err))
            return false;
    }
    return true;
}

/* As far as the sample rate stays the same. */
static bool demodulate_all(struct job *job, const struct iq_capture *capture, struct error *err)
{
    struct iq_capture_download *file = job->file;
    file->from_s = file->to_s = iq_capture_segment(capture, 0)->time_s;
    for (guint i = 0; i < capture->segments->len; i++) {
        const struct iq_capture_segment *segment = iq_capture_segment(capture, i);
        double room_s = file->from_s + longest_s - segment->time_s;
        if (segment->tuning.sample_rate_hz != job->rate_hz || room_s <= 0)
            break;
        if (i > 0 && segment->run != iq_capture_segment(capture, i - 1)->run) {
            demodulator_bank_mark_gap(job->bank);
            add_silence(job, segment->time_s - file->to_s);
        }
        uint64_t count = MIN(segment->count, (uint64_t)(room_s * job->rate_hz));
        if (!demodulate(job, capture, segment, count, err))
            return false;
        file->to_s = segment->time_s + (double)count / job->rate_hz;
    }
    return demodulator_bank_flush(job->bank, err);
}

static bool check_band(const struct job *job, const struct iq_capture *capture, struct error *err)
{
    for (guint i = 0; i < capture->segments->len; i++) {
        const struct iq_tuning *band = &iq_capture_segment(capture, i)->tuning;
        if (tuning_check_band(&job->wish.tuning, band->frequency_hz, band->sample_rate_hz, err))
            return true;
    }
    return error_set(err, err->code, "frequency_hz: at that time, %s", err->text);
}

static bool prepare_bank(struct job *job, double rate_hz, struct error *err)
{
    if (job->bank && rate_hz == job->rate_hz)
        return true;
    demodulator_bank_destroy(job->bank);
    job->rate_hz = rate_hz;
    job->bank = demodulator_bank_create(job->opencl, rate_hz, &job->wish.tuning.mode, err);
    return job->bank != NULL;
}

static bool make_sound(void *context, struct iq_capture *capture, struct error *err)
{
    struct job *job = context;
    g_byte_array_set_size(job->bytes, job->wish.is_opus ? 0 : sizeof(struct wav_head));
    g_clear_pointer(&job->opus, ope_encoder_destroy);
    job->samples = 0;
    if (!check_band(job, capture, err) ||
        !prepare_bank(job, iq_capture_segment(capture, 0)->tuning.sample_rate_hz, err) ||
        (job->wish.is_opus && !(job->opus = ogg_opus_create(&job->wish.tuning, err))))
        return false;
    struct bank_slot *slot = demodulator_bank_add(job->bank, &job->wish.tuning, on_sound, job);
    bool ok = demodulate_all(job, capture, err);
    demodulator_bank_remove(slot);
    /* A bank that holds a part of the samples cannot start again. */
    if (!ok && job->samples > 0)
        g_clear_pointer(&job->bank, demodulator_bank_destroy);
    return ok;
}

static void describe_lack(const struct job *job)
{
    struct iq_capture_download *file = job->file;
    double from_s = isfinite(job->wish.from_s) ? job->wish.from_s : file->from_s;
    double to_s = isfinite(job->wish.to_s) ? job->wish.to_s : file->to_s;
    if (file->from_s > from_s + time_tolerance_s || file->to_s < to_s - time_tolerance_s)
        g_snprintf(file->warning, sizeof file->warning,
                   "The sound has only %.3g s of the %.3g s asked for.", file->to_s - file->from_s,
                   to_s - from_s);
}

static bool open_sound(void *context, struct iq_capture_download *file, struct error *err)
{
    struct job *job = context;
    job->file = file;
    job->bytes = g_byte_array_new();
    struct memory_source source = {{read_memory, free_memory}, job->bytes};
    file->source = g_memdup2(&source, sizeof source);
    struct iq_range range = {.from_s = job->wish.from_s, .to_s = job->wish.to_s};
    bool ok = iq_range_take(job->ring, &range, make_sound, job, err);
    demodulator_bank_destroy(job->bank);
    if (job->opus) {
        add_pages(job, ogg_opus_finish(job->opus));
        ope_encoder_destroy(job->opus);
    } else if (ok) {
        struct wav_head head = wav_head_for(job->samples);
        memcpy(job->bytes->data, &head, sizeof head);
    }
    file->bytes = job->bytes->len;
    file->sound_type = job->wish.content_type;
    file->name = g_strdup_printf("%.5fM.%s", job->wish.tuning.frequency_hz / 1e6,
                                 job->wish.is_opus ? "opus" : "wav");
    describe_lack(job);
    return ok;
}

bool past_sound_send(const struct request_context *ctx, const struct past_sound *wish,
                     struct error *err)
{
    const struct downloads *downloads = feature_state(ctx->app, &capture_feature, NULL);
    struct job job = {*wish, app_opencl(ctx->app),
                      receiver_ring(dispatcher_receiver(ctx->dispatcher)),
                      .removes_dc = dispatcher_params(ctx->dispatcher)->analysis.remove_dc};
    return download_start(ctx,
                          (struct download_job){open_sound, g_memdup2(&job, sizeof job),
                                                downloads->of_ring, MAX_DOWNLOADS},
                          err);
}
