#include "features/capture/iq_channel.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "features/capture/channel_file.h"

enum {
    STEP_SAMPLES = 1 << 18
};

/* A narrower filter would ring for over half a second. */
static const double min_bandwidth_hz = 100;

/* The scale is known only at the end, so the floats wait in a file. */
struct cutting {
    const struct iq_channel_config *config;
    struct ring_cut_request request;
    FILE *floats;
    uint64_t count;
    double peak;
    GArray *segments;
};

static bool refused(struct error *err)
{
    return error_set(err, ERROR_SYSTEM, "cannot copy the samples: %s", g_strerror(errno));
}

static bool keep(struct cutting *cutting, GArray *output, struct error *err)
{
    size_t count = output->len;
    cutting->peak = fmax(cutting->peak, channel_file_peak((float complex *)output->data, count));
    cutting->count += count;
    bool ok =
        count == 0 || fwrite(output->data, sizeof(float complex), count, cutting->floats) == count;
    g_array_set_size(output, 0);
    return ok || refused(err);
}

static bool cut_segment(struct cutting *cutting, const struct iq_capture_segment *input,
                        struct error *err)
{
    cutting->request.first_sample = input->first_sample;
    struct ring_cut *cut =
        ring_cut_open(cutting->config->cutter, cutting->config->ring, &cutting->request, err);
    if (!cut)
        return false;
    g_autoptr(GArray) output = g_array_new(false, false, sizeof(float complex));
    uint64_t position = cutting->count, end = input->first_sample + input->count;
    bool ok = true;
    for (uint64_t next = input->first_sample + STEP_SAMPLES; ok && next < end; next += STEP_SAMPLES)
        ok = ring_cut_advance(cut, next, output, err) && keep(cutting, output, err);
    ok = ok && ring_cut_finish(cut, end, output, err) && keep(cutting, output, err) &&
         (ring_cut_get_info(cut)->next_sample >= end ||
          error_set(err, ERROR_NOT_FOUND,
                    "the samples were overwritten before they could be copied; raise rewind_s"));

    struct iq_capture_segment segment = channel_file_segment(
        &cutting->request, ring_cut_get_info(cut), 0, cutting->count - position);
    segment.position = position;
    if (segment.count > 0)
        g_array_append_val(cutting->segments, segment);
    ring_cut_destroy(cut);
    return ok;
}

static bool read_floats(void *context, uint64_t position, void *bytes, size_t count)
{
    const struct cutting *cutting = context;
    g_autofree float complex *samples = g_new(float complex, count);
    if (pread(fileno(cutting->floats), samples, count * sizeof *samples,
              (off_t)(position * sizeof *samples)) != (ssize_t)(count * sizeof *samples))
        return false;
    channel_file_encode(samples, count, channel_file_scale(cutting->peak), bytes);
    return true;
}

static bool cut_segments(struct cutting *cutting, const struct iq_capture *capture,
                         struct error *err)
{
    struct ring_cut_request *request = &cutting->request;
    for (guint i = 0; i < capture->segments->len; i++)
        request->rate_hz =
            fmax(request->rate_hz,
                 channel_file_rate_hz(request->bandwidth_hz,
                                      iq_capture_segment(capture, i)->tuning.sample_rate_hz));
    for (guint i = 0; i < capture->segments->len; i++) {
        const struct iq_capture_segment *segment = iq_capture_segment(capture, i);
        if (fabs(request->centre_hz - segment->tuning.frequency_hz) <
                (request->bandwidth_hz + segment->tuning.sample_rate_hz) / 2 &&
            !cut_segment(cutting, segment, err))
            return false;
    }
    for (guint i = 0; i < cutting->segments->len; i++)
        g_array_index(cutting->segments, struct iq_capture_segment, i).scale =
            channel_file_scale(cutting->peak);
    if (cutting->segments->len == 0)
        return error_set(err, ERROR_NOT_FOUND,
                         "the receiver was not tuned to that band at that time");
    return fflush(cutting->floats) == 0 || refused(err);
}

bool iq_channel_take(const struct iq_channel_config *config, const struct iq_capture *capture,
                     iq_range_user *use, void *context, struct error *err)
{
    int fd = open(config->folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    fd = fd >= 0 ? fd : memfd_create("channel", MFD_CLOEXEC);
    if (fd < 0)
        return refused(err);
    g_autoptr(GArray) segments = g_array_new(false, false, sizeof(struct iq_capture_segment));
    struct frequency_range band = config->band;
    struct cutting cutting = {
        config,
        {.centre_hz = round((band.start_hz + band.stop_hz) / 2),
         .bandwidth_hz = fmax(band.stop_hz - band.start_hz, min_bandwidth_hz)},
        fdopen(fd, "w"),
        .segments = segments};
    bool ok =
        cut_segments(&cutting, capture, err) &&
        use(context, &(struct iq_capture){IQ_CU8, segments, .read = read_floats, &cutting}, err);
    (void)fclose(cutting.floats);
    return ok;
}
