/* GET openapi.json: the schemas of the settings, with each folder's description merged in. */
#include "app/feature.h"
#include "app/routes.h"
#include "http/reply.h"
#include "settings/layer.h"
#include "settings/schema.h"

extern const struct embedded_file app_files[];

/* Like a merge patch, except that lists such as `required` grow. */
static void merge(cJSON *document, const cJSON *part)
{
    for (const cJSON *item = part->child; item; item = item->next) {
        cJSON *present = layer_member(document, item->string);
        if (cJSON_IsObject(item)) {
            merge(layer_open(document, item->string), item);
        } else if (cJSON_IsArray(item) && cJSON_IsArray(present)) {
            for (const cJSON *entry = item->child; entry; entry = entry->next)
                cJSON_AddItemToArray(present, cJSON_Duplicate(entry, true));
        } else {
            layer_put(document, item->string, cJSON_Duplicate(item, true));
        }
    }
}

bool route_openapi(const struct request_context *ctx, struct error *err G_GNUC_UNUSED)
{
    cJSON *document = cJSON_Parse(app_files->bytes);
    cJSON *schemas = layer_open(layer_open(document, "components"), "schemas");
    const struct setting *table = app_settings(ctx->app)->table;
    g_autoptr(cJSON) daemon = settings_schema(table, SCOPE_DAEMON);
    g_autoptr(cJSON) receiver = settings_schema(table, SCOPE_RECEIVER);
    merge(layer_open(schemas, "Config"), daemon);
    merge(layer_open(schemas, "ReceiverConfig"), receiver);
    for (const struct feature *const *feature = ctx->app->features; *feature; feature++) {
        g_autoptr(cJSON) part =
            (*feature)->openapi ? cJSON_Parse((*feature)->openapi->bytes) : NULL;
        if (part)
            merge(document, part);
    }
    reply_json(ctx->request, 200, document);
    return true;
}
