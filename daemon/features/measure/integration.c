#include "features/measure/integration.h"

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

static void on_frame(void *context, struct frame *frame)
{
    struct integration *integration = context;
    if (frame->info.generation != integration->generation ||
        frame->info.first_sample < integration->first_sample)
        return; /* from before the request */
    frame_sum_add(&integration->sum, frame);
    const double rounding_s = 1e-9;
    if (integration->sum.info.duration_s + rounding_s >= integration->seconds)
        end(integration, NULL);
}

static bool can_go_on(struct integration *integration, struct error *err)
{
    const struct dispatcher *dispatcher = integration->subscriber.dispatcher;
    uint64_t generation = dispatcher_params(dispatcher)->tuning.generation;
    if (generation != integration->generation && integration->seconds > 0)
        return error_set(err, ERROR_CONFLICT, "the receiver's settings changed after %.1f s",
                         integration->sum.info.duration_s);
    if (dispatcher_params(dispatcher)->is_sweeping &&
        integration->subscriber.fft_stream != FFT_STREAM_MAIN)
        return error_set(err, ERROR_CONFLICT, "the receiver began to sweep");
    integration->generation = generation;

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
    if (integration->seconds > 0)
        integration->first_sample = receiver_next_sample(dispatcher_receiver(dispatcher));
    integration->subscriber =
        (struct subscriber){.on_frame = on_frame, .on_change = on_change, .context = integration};
    dispatcher_subscribe(dispatcher, fft_stream, &integration->subscriber);
    return true;
}

void integration_clear(struct integration *integration)
{
    dispatcher_unsubscribe(&integration->subscriber);
    frame_sum_clear(&integration->sum);
}
