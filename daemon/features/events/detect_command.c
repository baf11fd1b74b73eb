/* `spectrumd detect`: the events in a recording, by the live path's detector. */
#include "app/command.h"
#include "base/json.h"
#include "features/events/replay.h"
#include "settings/layered_config.h"

static void print_event(void *context G_GNUC_UNUSED, const struct event_record *record,
                        const char *capture G_GNUC_UNUSED)
{
    g_autoptr(cJSON) json = event_to_json(&record->event);
    char *line = cJSON_PrintUnformatted(json);
    puts(line);
    cJSON_free(line);
}

static bool run(const struct command_line *line, struct error *err)
{
    struct layered_config *config = settings_from_flags(line);
    const struct settings *settings = settings_values(config);
    struct opencl_context *opencl = opencl_open(settings->opencl, err);
    struct replay_config replay = {line->operand, settings, opencl, .on_event = print_event};
    bool ok = opencl && replay_run(&replay, err);
    opencl_close(opencl);
    settings_free(config);
    return ok;
}

const struct command detect_command = {
    .spec = {.name = "detect",
             .operand = "FILE",
             .summary = "List the bursts in a recording (- for stdin), one JSON object a line",
             .setting_keys = (const char *const[]){REPLAY_SETTING_KEYS, NULL}},
    .run = run,
};
