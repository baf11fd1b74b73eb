#include "app/saved_calibration.h"

#include <glib/gstdio.h>

#include "base/json.h"
#include "base/log.h"

enum {
    FORMAT_VERSION = 1
};

static double number_in(const cJSON *json, const char *key)
{
    return cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(json, key));
}

void saved_calibration_load(struct saved_calibration *saved, const char *folder)
{
    *saved = (struct saved_calibration){.path = g_build_filename(folder, "calibration.json", NULL),
                                        .value = {NAN, NAN},
                                        .work.data = saved};
    g_autofree char *text = NULL;
    if (!g_file_get_contents(saved->path, &text, NULL, NULL))
        return;
    g_autoptr(cJSON) json = cJSON_Parse(text);
    if (number_in(json, "version") == FORMAT_VERSION)
        saved->value = (struct level_calibration){number_in(json, "calibration_db"),
                                                  number_in(json, "calibration_gain_db")};
    else
        log_warning("%s cannot be read; the calibration holds at the next gain in use",
                    saved->path);
}

static void write_file(uv_work_t *work)
{
    const struct saved_calibration *saved = work->data;
    if (isnan(saved->value.gain_db)) {
        g_unlink(saved->path);
        return;
    }
    g_autoptr(cJSON) json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "version", FORMAT_VERSION);
    cJSON_AddNumberToObject(json, "calibration_db", saved->value.offset_db);
    cJSON_AddNumberToObject(json, "calibration_gain_db", saved->value.gain_db);
    g_autofree char *text = cJSON_Print(json);
    g_autofree char *folder = g_path_get_dirname(saved->path);
    g_autoptr(GError) failure = NULL;
    g_mkdir_with_parents(folder, 0700);
    if (!g_file_set_contents(saved->path, text, -1, &failure))
        log_error("cannot save the calibration's gain: %s", failure->message);
}

static void after_write(uv_work_t *work, int status G_GNUC_UNUSED)
{
    ((struct saved_calibration *)work->data)->is_writing = false;
}

void saved_calibration_update(struct saved_calibration *saved, uv_loop_t *loop,
                              struct level_calibration value)
{
    if (isnan(value.offset_db) || isnan(value.gain_db))
        value = (struct level_calibration){NAN, NAN};
    if (saved->is_writing || (same_or_unknown(value.offset_db, saved->value.offset_db) &&
                              same_or_unknown(value.gain_db, saved->value.gain_db)))
        return;
    saved->value = value;
    saved->is_writing = true;
    uv_queue_work(loop, &saved->work, write_file, after_write);
}
