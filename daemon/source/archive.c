/* The source of a receiver that has only imported history. It is never started. */
#include <glib.h>

#include "source/backend.h"

static void *archive_create(const char *name, struct capabilities *capabilities,
                            struct reservation *reservation G_GNUC_UNUSED,
                            struct error *err G_GNUC_UNUSED)
{
    capabilities->status = (struct source_status){
        .state = SOURCE_ARCHIVE, .kind = "archive", .name = "Imported history"};
    return g_strdup(name);
}

static bool archive_resolve(const void *self G_GNUC_UNUSED, struct source_config *config,
                            struct error *err G_GNUC_UNUSED)
{
    config->format = IQ_CU8;
    backend_fill_radio_defaults(config);
    return true;
}

const struct backend archive_backend = {
    .name = "archive",
    .create = archive_create,
    .resolve = archive_resolve,
    .destroy = g_free,
};
