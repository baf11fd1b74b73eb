/* `spectrumd detect`: the events in a recording, found and analysed as a receiver's are. */
#include "app/command.h"
#include "app/command_options.h"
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
    static const char *const kinds[] = {"channel", "audio", NULL};
    const char *folder = command_line_value(line, "save");
    int kind = 0;
    if (!options_choice(line, "capture", kinds, &kind, err))
        return false;
    if (folder ? !*folder : command_line_value(line, "capture") != NULL)
        return error_set(err, ERROR_USAGE, "--save must name a folder for the captures");
    struct layered_config *config = settings_from_flags(line);
    const struct settings *settings = settings_values(config);
    struct opencl_context *opencl = opencl_open(settings->opencl, err);
    struct replay_config replay = {line->operand,
                                   settings,
                                   opencl,
                                   .on_event = print_event,
                                   .save_folder = folder,
                                   .capture = kind ? CAPTURE_AUDIO : CAPTURE_CHANNEL};
    bool ok = opencl && replay_run(&replay, err);
    opencl_close(opencl);
    settings_free(config);
    return ok;
}

static const struct command_option options[] = {
    {"save", "DIR", "Keep a file for each event in this folder"},
    {"capture", "KIND", "What --save keeps: channel (SigMF, the default) or audio (Ogg Opus)"},
    {0},
};

const struct command detect_command = {
    .spec = {.name = "detect",
             .operand = "FILE",
             .summary = "List the bursts in a recording (- for stdin), one JSON object a line",
             .setting_keys = (const char *const[]){REPLAY_SETTING_KEYS, NULL},
             .options = options},
    .run = run,
};
