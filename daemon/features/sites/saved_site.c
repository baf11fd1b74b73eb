#include "features/sites/saved_site.h"

#include "base/log.h"
#include "settings/layer.h"

struct job {
    uv_work_t work;
    char *folder, *text;
};

char *saved_site_load(const char *folder, struct site_description *description)
{
    g_autofree char *path = g_build_filename(folder, "site.json", NULL);
    struct error ignored;
    g_autoptr(cJSON) json = layer_parse_file(path, &ignored);
    return json && site_description_from_json(json, description, &ignored)
               ? g_strdup(cJSON_GetStringValue(layer_member(json, "source")))
               : NULL;
}

static void write_file(uv_work_t *work)
{
    const struct job *job = work->data;
    g_autofree char *path = g_build_filename(job->folder, "site.json", NULL);
    g_autoptr(GError) failure = NULL;
    g_mkdir_with_parents(job->folder, 0700);
    if (!g_file_set_contents_full(path, job->text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600,
                                  &failure))
        log_error("cannot save a site's description: %s", failure->message);
}

static void free_job(uv_work_t *work, int status G_GNUC_UNUSED)
{
    struct job *job = work->data;
    g_free(job->folder);
    g_free(job->text);
    g_free(job);
}

void saved_site_store(uv_loop_t *loop, const char *folder, const char *source,
                      const struct site_description *description)
{
    g_autoptr(cJSON) json = site_description_to_json(description);
    cJSON_AddStringToObject(json, "source", source);
    struct job *job = g_new(struct job, 1);
    *job = (struct job){.work.data = job, .folder = g_strdup(folder), .text = cJSON_Print(json)};
    uv_queue_work(loop, &job->work, write_file, free_job);
}
