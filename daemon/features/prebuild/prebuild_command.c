/* `spectrumd prebuild`: builds the kernels for cutting channels, zooming, listening and
 * persistence, which puts them in the driver's cache. */
#include <malloc.h>
#include <sched.h>

#include "app/command.h"
#include "dsp/channel_cut.h"
#include "dsp/channelizer.h"
#include "receiver/frame_builder.h"
#include "settings/layered_config.h"

/* On a small board it must give way to the daemon, for processor time and for memory. */
static void lower_priority(void)
{
    sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
    g_file_set_contents_full("/proc/self/oom_score_adj", "1000", -1, G_FILE_SET_CONTENTS_NONE, 0,
                             NULL);
}

static bool build_channelizer(const struct opencl_context *opencl, double sample_rate_hz,
                              struct error *err)
{
    if (!channelizer_check_rate(sample_rate_hz, err))
        return true; /* there is no sound at this rate */
    struct channelizer *channelizer =
        channelizer_create(opencl, sample_rate_hz, (1U << CHANNEL_WIDTHS) - 1, err);
    channelizer_destroy(channelizer);
    malloc_trim(0);
    return channelizer != NULL;
}

static bool build_cutter(const struct opencl_context *opencl, struct error *err)
{
    struct channel_cutter *cutter = channel_cutter_create(opencl, err);
    channel_cutter_destroy(cutter);
    malloc_trim(0);
    return cutter != NULL;
}

/* In the order in which a new user is likely to need them. */
static bool build_all(const struct opencl_context *opencl, const struct spectrum_params *params,
                      struct error *err)
{
    bool ok = build_cutter(opencl, err), has_channelizer = false;
    for (enum fft_stream stream = FFT_STREAM_ZOOM_COARSEST; ok && stream < FFT_STREAM_COUNT;
         stream++) {
        uint32_t size = spectrum_params_for_stream(params, stream).analysis.fft_size;
        if (stream != FFT_STREAM_PERSISTENCE && size <= params->analysis.fft_size)
            continue;
        ok = frame_builder_try(opencl, stream, params, err) &&
             (has_channelizer || build_channelizer(opencl, params->tuning.sample_rate_hz, err));
        has_channelizer = true;
    }
    return ok;
}

static bool run(const struct command_line *line, struct error *err)
{
    const double usual_rate_hz = 2.4e6;
    lower_priority();
    struct layered_config *config = settings_from_flags(line);
    const struct receiver_settings *receiver = &settings_values(config)->receivers[0];
    struct spectrum_params params = {
        .tuning = {.format = receiver->format == IQ_UNKNOWN ? IQ_CU8 : receiver->format,
                   .sample_rate_hz =
                       receiver->sample_rate_hz > 0 ? receiver->sample_rate_hz : usual_rate_hz},
        .analysis = settings_analysis(receiver, false),
        .fps = receiver->fps};
    struct opencl_context *opencl = opencl_open(settings_values(config)->opencl, err);
    bool ok = opencl && build_all(opencl, &params, err);
    opencl_close(opencl);
    settings_free(config);
    return ok;
}

const struct command prebuild_command = {
    .spec = {.name = "prebuild",
             .summary = "Build the kernels for zooming and listening ahead of time",
             .setting_keys = (const char *const[]){"format", "sample_rate_hz", "swap_iq",
                                                   "fft_size", "overlap", "opencl", NULL}},
    .run = run,
};
