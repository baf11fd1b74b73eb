#include "cli/psd_feed.h"

#include <glib.h>
#include <string.h>

#include "app/progress.h"
#include "base/worker.h"

enum {
    /* More would only wait for their turn to read. */
    MAX_THREADS = 8,
    /* Setting up a pipeline costs as much as a third of this. */
    SAMPLES_PER_THREAD = 1 << 27,
    /* A longer row overflows a core's cache, so the cores had better share it. */
    MAX_SIZE_PER_CORE = 1 << 17,
};

struct input {
    pthread_mutex_t mutex;
    struct recording *recording;
    size_t sample_bytes;
    struct progress progress;
    uint64_t samples;
    bool has_ended;
    struct error error;

    /* With several threads, the end of the last batch, with which the next one begins. */
    char *overlap;
    size_t overlap_samples;
};

struct feeder {
    struct input *input;
    struct spectrum *spectrum;
    struct worker worker;
};

/* Under the lock. Returns how many samples it wrote. */
static size_t read_batch(struct input *input, char *batch, size_t room)
{
    size_t kept = input->samples > 0 ? input->overlap_samples : 0, count = 0;
    size_t overlap_bytes = input->overlap_samples * input->sample_bytes;
    if (kept > 0)
        memcpy(batch, input->overlap, overlap_bytes);
    input->has_ended = !recording_read(input->recording, batch + kept * input->sample_bytes,
                                       room - kept, &count, &input->error) ||
                       kept + count < room;
    if (!input->has_ended && overlap_bytes > 0)
        memcpy(input->overlap, batch + room * input->sample_bytes - overlap_bytes, overlap_bytes);
    input->samples += count;
    progress_update(&input->progress, input->samples);
    return kept + count;
}

static void feed(void *context)
{
    struct feeder *feeder = context;
    struct input *input = feeder->input;
    struct error err;
    bool ok = true;
    for (bool has_ended = false; ok && !has_ended;) {
        size_t room = 0;
        char *batch = spectrum_reserve(feeder->spectrum, &room, &err);
        pthread_mutex_lock(&input->mutex);
        size_t count = batch && !input->has_ended ? read_batch(input, batch, room) : 0;
        has_ended = input->has_ended;
        pthread_mutex_unlock(&input->mutex);
        ok = batch && spectrum_commit(feeder->spectrum, count, &err);
        if (input->overlap && count == room)
            spectrum_forget_overlap(feeder->spectrum);
    }
    pthread_mutex_lock(&input->mutex);
    if (!ok || !spectrum_flush(feeder->spectrum, &err)) {
        input->has_ended = true;
        input->error = err;
    }
    pthread_mutex_unlock(&input->mutex);
}

/* Frames and the DC estimate need the batches in order. */
static bool can_split(const struct spectrum_config *config, uint64_t length)
{
    return config->ffts_per_frame == UINT64_MAX && !config->analysis.remove_dc &&
           config->analysis.fft_size <= MAX_SIZE_PER_CORE && length != RECORDING_LENGTH_UNKNOWN;
}

bool psd_feed(struct recording *recording, const char *device, struct spectrum_config config,
              uint64_t *samples, struct error *err)
{
    uint64_t length = recording_get_info(recording)->sample_count;
    uint32_t hop = analysis_hop(&config.analysis);
    double work = (double)length / hop * config.analysis.fft_size / SAMPLES_PER_THREAD;
    config.needs_all_cores = work > 1 && !can_split(&config, length);
    struct opencl_context *opencl = NULL;
    struct input input = {.recording = recording, .sample_bytes = iq_sample_bytes(config.format)};
    struct feeder feeders[MAX_THREADS] = {
        {&input, .spectrum = spectrum_open(device, &config, &opencl, err)}};
    if (!feeders[0].spectrum)
        return false;

    size_t threads = 1;
    if (can_split(&config, length) && opencl_inline(opencl) != opencl)
        threads = (size_t)CLAMP(work, 1, MIN(g_get_num_processors(), MAX_THREADS));
    input.overlap_samples = threads > 1 ? config.analysis.fft_size - hop : 0;
    input.overlap = g_malloc_n(input.overlap_samples, input.sample_bytes);
    input.progress = progress_start(length == RECORDING_LENGTH_UNKNOWN ? 0 : length);
    bool ok = true;
    for (size_t i = 1; ok && i < threads; i++) {
        feeders[i] = (struct feeder){&input, .spectrum = spectrum_create(opencl, &config, err)};
        ok = feeders[i].spectrum && worker_start(&feeders[i].worker, "psd", feed, &feeders[i], err);
    }
    feed(&feeders[0]);
    for (size_t i = 0; i < threads; i++) {
        worker_join(&feeders[i].worker);
        spectrum_destroy(feeders[i].spectrum);
    }
    progress_finish(&input.progress);
    opencl_close(opencl);
    g_free(input.overlap);
    *samples = input.samples;
    if (input.error.code != ERROR_NONE)
        *err = input.error;
    return ok && input.error.code == ERROR_NONE;
}
