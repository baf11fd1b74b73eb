/* `spectrumd emitters`: the emitters in a recording, by the live path's grouping. */
#include "app/command_output.h"
#include "features/emitters/from_history/recording_watch.h"
#include "features/emitters/labeller.h"
#include "features/emitters/receiver_emitters.h"
#include "features/events/replay.h"
#include "settings/layered_config.h"

static bool print_emitters(struct inventory *inventory, struct error *err)
{
    struct inventory_filter filter = inventory_filter_all();
    filter.has_passing = true;
    g_autoptr(cJSON) list = inventory_list(inventory, &filter, EMITTER_PRIVATE);
    for (const cJSON *emitter = list->child; emitter; emitter = emitter->next) {
        char *line = cJSON_PrintUnformatted(emitter);
        puts(line);
        cJSON_free(line);
    }
    return output_flush(err);
}

static bool run(const struct command_line *line, struct error *err)
{
    struct replay_config replay = {.on_samples = recording_watch_add};
    if (!replay_read_flags(line, &replay, err))
        return false;
    struct layered_config *config = settings_from_flags(line);
    const struct settings *settings = settings_values(config);
    const struct emitter_settings *own =
        receiver_settings_of(settings->receivers, &emitter_setting_group);
    struct inventory *inventory = inventory_create(own->learning_s);
    struct event_labeller labeller = inventory_labeller(inventory);
    struct opencl_context *opencl = opencl_open(settings->opencl, err);
    struct recording_watch *watch = recording_watch_create(inventory, opencl);
    replay.settings = settings;
    replay.opencl = opencl;
    replay.labeller = &labeller;
    replay.context = watch;
    bool ok = opencl && replay_run(&replay, err) && recording_watch_finish(watch, err);
    recording_watch_destroy(watch);
    inventory_flush(inventory);
    ok = ok && print_emitters(inventory, err);
    opencl_close(opencl);
    inventory_destroy(inventory);
    settings_free(config);
    return ok;
}

const struct command emitters_command = {
    .spec = {.name = "emitters",
             .operand = "FILE",
             .summary = "List the emitters in a recording (- for stdin), as lines of JSON",
             .setting_keys = (const char *const[]){REPLAY_SETTING_KEYS, "learning_s", NULL},
             .options = replay_options},
    .run = run,
};
