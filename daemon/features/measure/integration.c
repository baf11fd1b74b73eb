#include "features/measure/integration.h"

#include "base/clock.h"

static bool explain_silence(const struct dispatcher *dispatcher, struct error *err)
{
    const struct source_status *source = &dispatcher_status(dispatcher)->source;
    return error_set(err, ERROR_DEVICE, "no samples are coming: the receiver's state is %s%s%s",
                     source_state_names[source->state], *source->public_error ? "; " : "",
                     source->public_error);
}

static void end(struct exposure *exposure, const struct error *err)
{
    dispatcher_unsubscribe(&exposure->listener);
    exposure->on_end(exposure->context, err);
}

static void on_frame(void *context, struct frame *frame)
{
    struct exposure *exposure = context;
    if (frame->info.generation != exposure->generation ||
        frame->info.first_sample < exposure->first_sample)
        return; /* from before the request */
    frame_sum_add(&exposure->integration, frame);
    const double rounding_s = 1e-9;
    if (exposure->integration.info.duration_s + rounding_s >= exposure->seconds)
        end(exposure, NULL);
}

static bool can_go_on(struct exposure *exposure, struct error *err)
{
    const struct dispatcher *dispatcher = exposure->listener.dispatcher;
    uint64_t generation = dispatcher_params(dispatcher)->tuning.generation;
    if (generation != exposure->generation && exposure->seconds > 0)
        return error_set(err, ERROR_CONFLICT, "the receiver's settings changed after %.1f s",
                         exposure->integration.info.duration_s);
    if (dispatcher_params(dispatcher)->is_sweeping &&
        exposure->listener.fft_stream != FFT_STREAM_MAIN)
        return error_set(err, ERROR_CONFLICT, "the receiver began to sweep");
    exposure->generation = generation;

    /* An integration waits for a dongle to come back; a single frame is wanted now. */
    enum source_state state = dispatcher_status(dispatcher)->source.state;
    bool is_hopeless = state == SOURCE_ENDED || (state == SOURCE_WAITING && exposure->seconds == 0);
    /* A sweep's length is known only once it runs. The one under way does not count, and the last
     * may run over. */
    double sweeps_s = 2 * dispatcher_status(dispatcher)->sweep.revisit_s;
    if (is_hopeless || clock_monotonic_s() > exposure->deadline_s + sweeps_s)
        return explain_silence(dispatcher, err);
    return true;
}

static void on_change(void *context, unsigned changes G_GNUC_UNUSED)
{
    struct error err;
    if (!can_go_on(context, &err))
        end(context, &err);
}

bool exposure_start(struct exposure *exposure, struct dispatcher *dispatcher,
                    enum fft_stream fft_stream, struct error *err)
{
    enum source_state state = dispatcher_status(dispatcher)->source.state;
    if (state == SOURCE_WAITING || state == SOURCE_ENDED || state == SOURCE_ARCHIVE)
        return explain_silence(dispatcher, err);

    struct spectrum_params params =
        spectrum_params_for_stream(dispatcher_params(dispatcher), fft_stream);
    double due_s = exposure->seconds + 2 * spectrum_params_frame_s(&params) +
                   spectrum_params_shortest_burst_s(&params);
    exposure->deadline_s = clock_monotonic_s() + due_s + exposure->patience_s;
    exposure->generation = params.tuning.generation;
    if (exposure->seconds > 0)
        exposure->first_sample = receiver_next_sample(dispatcher_receiver(dispatcher));
    exposure->listener =
        (struct subscriber){.on_frame = on_frame, .on_change = on_change, .context = exposure};
    dispatcher_subscribe(dispatcher, fft_stream, &exposure->listener);
    return true;
}

void exposure_clear(struct exposure *exposure)
{
    dispatcher_unsubscribe(&exposure->listener);
    frame_sum_clear(&exposure->integration);
}
