#include "features/measure/integration.h"

#include "base/clock.h"

static bool explain_silence(const struct hub *hub, struct error *err)
{
    const struct source_status *source = &hub_status(hub)->source;
    return error_set(err, ERROR_DEVICE, "no samples are coming: the receiver's state is %s%s%s",
                     source_state_names[source->state], *source->public_error ? "; " : "",
                     source->public_error);
}

static void end(struct exposure *exposure, const struct error *err)
{
    hub_unlisten(&exposure->listener);
    exposure->on_end(exposure->context, err);
}

static void on_frame(void *context, struct frame *frame)
{
    struct exposure *exposure = context;
    if (frame->info.generation != exposure->generation ||
        frame->info.first_sample < exposure->first_sample)
        return; /* from before the request */
    integration_add(&exposure->integration, frame);
    const double rounding_s = 1e-9;
    if (exposure->integration.info.duration_s + rounding_s >= exposure->seconds)
        end(exposure, NULL);
}

static bool can_go_on(struct exposure *exposure, struct error *err)
{
    const struct hub *hub = exposure->listener.hub;
    uint64_t generation = hub_recipe(hub)->tuning.generation;
    if (generation != exposure->generation && exposure->seconds > 0)
        return error_set(err, ERROR_CONFLICT, "the receiver's settings changed after %.1f s",
                         exposure->integration.info.duration_s);
    if (hub_recipe(hub)->is_sweeping && exposure->listener.lane != LANE_MAIN)
        return error_set(err, ERROR_CONFLICT, "the receiver began to sweep");
    exposure->generation = generation;

    /* An integration waits for a dongle to come back; a single frame is wanted now. */
    enum source_state state = hub_status(hub)->source.state;
    bool is_hopeless = state == SOURCE_ENDED || (state == SOURCE_WAITING && exposure->seconds == 0);
    /* A sweep's length is known only once it runs. The one under way does not count, and the last
     * may run over. */
    double sweeps_s = 2 * hub_status(hub)->sweep.revisit_s;
    if (is_hopeless || clock_monotonic_s() > exposure->deadline_s + sweeps_s)
        return explain_silence(hub, err);
    return true;
}

static void on_news(void *context, unsigned news G_GNUC_UNUSED)
{
    struct error err;
    if (!can_go_on(context, &err))
        end(context, &err);
}

bool exposure_start(struct exposure *exposure, struct hub *hub, enum lane lane, struct error *err)
{
    enum source_state state = hub_status(hub)->source.state;
    if (state == SOURCE_WAITING || state == SOURCE_ENDED || state == SOURCE_ARCHIVE)
        return explain_silence(hub, err);

    struct recipe recipe = recipe_for_lane(hub_recipe(hub), lane);
    double due_s =
        exposure->seconds + 2 * recipe_frame_s(&recipe) + recipe_shortest_burst_s(&recipe);
    exposure->deadline_s = clock_monotonic_s() + due_s + exposure->patience_s;
    exposure->generation = recipe.tuning.generation;
    if (exposure->seconds > 0)
        exposure->first_sample = receiver_next_sample(hub_receiver(hub));
    exposure->listener =
        (struct hub_listener){.on_frame = on_frame, .on_news = on_news, .context = exposure};
    hub_listen(hub, lane, &exposure->listener);
    return true;
}

void exposure_clear(struct exposure *exposure)
{
    hub_unlisten(&exposure->listener);
    integration_clear(&exposure->integration);
}
