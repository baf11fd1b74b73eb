/* `spectrumd detect`: the events in a recording, found and analysed as a receiver's are. */
#include "app/command.h"
#include "base/json.h"
#include "features/events/replay.h"
#include "settings/layered_config.h"

static void print_event(void *context G_GNUC_UNUSED, const struct event_record *record,
                        const char *capture)
{
    g_autoptr(cJSON) json = event_record_to_json(record, EVENT_VIEW_MESSAGES);
    cJSON_DeleteItemFromObjectCaseSensitive(json, "emitter");
    cJSON_DeleteItemFromObjectCaseSensitive(json, "rules");
    g_autofree char *path = capture ? g_utf8_make_valid(capture, -1) : NULL;
    cJSON_AddItemToObject(json, "capture", path ? cJSON_CreateString(path) : cJSON_CreateNull());
    char *line = cJSON_PrintUnformatted(json);
    puts(line);
    cJSON_free(line);
}

static bool run(const struct command_line *line, struct error *err)
{
    struct replay_config replay = {.on_event = print_event};
    if (!replay_read_flags(line, &replay, err))
        return false;
    struct layered_config *config = settings_from_flags(line);
    const struct settings *settings = settings_values(config);
    struct opencl_context *opencl = opencl_open(settings->opencl, err);
    replay.settings = settings;
    replay.opencl = opencl;
    bool ok = opencl && replay_run(&replay, err);
    opencl_close(opencl);
    settings_free(config);
    return ok;
}

const struct command detect_command = {
    .spec = {.name = "detect",
             .operand = "FILE",
             .summary = "List the bursts in a recording (- for stdin), as lines of JSON",
             .setting_keys = (const char *const[]){REPLAY_SETTING_KEYS, NULL},
             .options = replay_options},
    .run = run,
};
