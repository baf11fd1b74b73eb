#include "features/measure/integration.h"

#include <string.h>

#include "base/clock.h"

static bool explain_no_samples(const struct dispatcher *dispatcher, struct error *err)
{
    const struct source_status *source = &dispatcher_status(dispatcher)->source;
    return error_set(err, ERROR_DEVICE, "no samples are coming: the receiver's state is %s%s%s",
                     source_state_names[source->state], *source->public_error ? "; " : "",
                     source->public_error);
}

static void end(struct integration *integration, const struct error *err)
{
    dispatcher_unsubscribe(&integration->subscriber);
    integration->on_end(integration->context, err);
}

static void clear_sums(struct integration *integration)
{
    frame_sum_clear(&integration->sum);
    g_clear_pointer(&integration->peak_sums, g_free);
}

static void start_next_part(struct integration *integration)
{
    g_assert(integration->on_part);
    integration->more_parts--;
    integration->on_part(integration->context);
    clear_sums(integration);
}

static void on_frame(void *context, struct frame *frame)
{
    struct integration *integration = context;
    if (frame->info.generation != integration->generation ||
        frame->info.first_sample < integration->first_sample)
        return; /* from before the request */
    frame_sum_add(&integration->sum, frame);
    if (integration->on_part && !integration->peak_sums)
        integration->peak_sums = g_new0(double, frame->info.bins.count);
    for (uint32_t i = 0; integration->peak_sums && i < frame->info.bins.count; i++)
        integration->peak_sums[i] += frame->peak[i] * frame->info.duration_s;

    const double rounding_s = 1e-9;
    if (integration->sum.info.duration_s + rounding_s < integration->seconds)
        return;
    if (integration->more_parts > 0)
        start_next_part(integration);
    else
        end(integration, NULL);
}

struct part *integration_result(const struct integration *integration, uint32_t index)
{
    if (!integration->peak_sums)
        return NULL;
    struct part *part = part_new(index, frame_sum_result(&integration->sum));
    const struct frame_info *info = &part->frame->info;
    for (uint32_t i = 0; i < info->bins.count; i++)
        part->frame_peak[i] = (float)(integration->peak_sums[i] / info->duration_s);
    holes_fill(&info->holes, &info->bins, part->frame_peak, 0);
    return part;
}

/* Frames of two generations are never summed, but a part that has none yet can take the new one. */
static bool follow_settings(struct integration *integration, const struct spectrum_params *params,
                            struct error *err)
{
    struct bins bins = spectrum_params_bins(params);
    const struct frame_info *sum = &integration->sum.info;
    bool has_same_bins =
        bins.start_hz == integration->bins.start_hz && bins.bin_hz == integration->bins.bin_hz &&
        bins.count == integration->bins.count && params->analysis.window == integration->window;
    if (has_same_bins && sum->ffts > 0 && integration->more_parts > 0)
        start_next_part(integration);
    if (integration->seconds > 0 && (!has_same_bins || sum->ffts > 0))
        return error_set(err, ERROR_CONFLICT, "the receiver's %s changed",
                         has_same_bins && !same_or_unknown(params->tuning.gain_db, sum->gain_db)
                             ? "gain"
                             : "settings");
    integration->generation = params->tuning.generation;
    return true;
}

static bool can_go_on(struct integration *integration, struct error *err)
{
    const struct dispatcher *dispatcher = integration->subscriber.dispatcher;
    enum fft_stream fft_stream = integration->subscriber.fft_stream;
    struct spectrum_params params =
        spectrum_params_for_stream(dispatcher_params(dispatcher), fft_stream);
    /* What follows a semicolon may hold a path, and is for the log. */
    const struct error *failure = &dispatcher_status(dispatcher)->stream_errors[fft_stream];
    if (failure->code && integration->sum.info.ffts == 0)
        return error_set(err, ERROR_DEVICE, "%.*s", (int)strcspn(failure->text, ";"),
                         failure->text);
    if (params.tuning.generation != integration->generation &&
        !follow_settings(integration, &params, err))
        return false;
    if (params.is_sweeping && fft_stream != FFT_STREAM_MAIN)
        return error_set(err, ERROR_CONFLICT, "the receiver began to sweep");

    /* An integration waits for a dongle to come back; a single frame is wanted now. */
    enum source_state state = dispatcher_status(dispatcher)->source.state;
    bool is_over = state == SOURCE_ENDED || (state == SOURCE_WAITING && integration->seconds == 0);
    /* A sweep's length is known only once it runs. The one under way does not count, and the last
     * may run over. */
    double sweeps_s = 2 * dispatcher_status(dispatcher)->sweep.revisit_s;
    if (is_over || clock_monotonic_s() > integration->deadline_s + sweeps_s)
        return explain_no_samples(dispatcher, err);
    return true;
}

static void on_change(void *context, unsigned changes G_GNUC_UNUSED)
{
    struct error err;
    if (!can_go_on(context, &err))
        end(context, &err);
}

bool integration_start(struct integration *integration, struct dispatcher *dispatcher,
                       enum fft_stream fft_stream, struct error *err)
{
    enum source_state state = dispatcher_status(dispatcher)->source.state;
    if (state == SOURCE_WAITING || state == SOURCE_ENDED || state == SOURCE_ARCHIVE)
        return explain_no_samples(dispatcher, err);

    struct spectrum_params params =
        spectrum_params_for_stream(dispatcher_params(dispatcher), fft_stream);
    double due_s = integration->seconds + 2 * spectrum_params_frame_s(&params) +
                   spectrum_params_shortest_burst_s(&params);
    integration->deadline_s = clock_monotonic_s() + due_s + integration->grace_s;
    integration->generation = params.tuning.generation;
    integration->bins = spectrum_params_bins(&params);
    integration->window = params.analysis.window;
    if (integration->seconds > 0)
        integration->first_sample = receiver_next_sample(dispatcher_receiver(dispatcher));
    integration->subscriber =
        (struct subscriber){.on_frame = on_frame, .on_change = on_change, .context = integration};
    dispatcher_subscribe(dispatcher, fft_stream, &integration->subscriber);
    if (integration->holds_gain) {
        integration->held = dispatcher_receiver(dispatcher);
        receiver_hold_gain(integration->held, true);
    }
    return true;
}

void integration_clear(struct integration *integration)
{
    dispatcher_unsubscribe(&integration->subscriber);
    if (integration->held)
        receiver_hold_gain(g_steal_pointer(&integration->held), false);
    clear_sums(integration);
}
