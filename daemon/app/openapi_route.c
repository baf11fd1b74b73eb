/* GET openapi.json: the schemas of the settings, with each folder's description merged in. */
#include "app/feature.h"
#include "app/routes.h"
#include "http/reply.h"
#include "settings/layer.h"

extern const struct embedded_file app_files[];

static cJSON *type_schema(const struct setting *setting)
{
    if (setting_is_text_list(setting))
        return cJSON_Parse("{\"type\": \"array\", \"items\": {\"type\": \"string\"}}");
    switch (setting->type) {
    case SETTING_HZ:
    case SETTING_SECONDS:
    case SETTING_NUMBER:
    case SETTING_FRACTION:
        return cJSON_Parse(setting->initial ? "{\"type\": \"number\"}"
                                            : "{\"type\": [\"number\", \"null\"]}");
    case SETTING_GAIN:
        return cJSON_Parse("{\"anyOf\": [{\"type\": \"number\"}, {\"const\": \"auto\"}]}");
    case SETTING_COUNT:
        return cJSON_Parse("{\"type\": \"integer\"}");
    case SETTING_SWITCH:
    case SETTING_AUTO_SWITCH: /* shown as it applies */
        return cJSON_Parse("{\"type\": \"boolean\"}");
    case SETTING_LIST:
        return cJSON_Parse(setting->initial ? "{\"type\": \"array\"}"
                                            : "{\"type\": [\"array\", \"null\"]}");
    case SETTING_SWEEP:
        return cJSON_Parse("{\"type\": [\"object\", \"null\"]}");
    default:
        return cJSON_Parse(setting->initial ? "{\"type\": \"string\"}"
                                            : "{\"type\": [\"string\", \"null\"]}");
    }
}

static cJSON *setting_schema(const struct setting *setting)
{
    cJSON *schema = type_schema(setting);
    cJSON_AddStringToObject(schema, "description", setting->help);
    if (setting->choices)
        cJSON_AddItemToObject(schema, "enum",
                              cJSON_CreateStringArray(
                                  setting->choices, (int)g_strv_length((char **)setting->choices)));
    if (setting->min < setting->max) {
        cJSON_AddNumberToObject(schema, "minimum", setting->min);
        cJSON_AddNumberToObject(schema, "maximum", setting->max);
    }
    if (setting->change != SETTING_BY_API)
        cJSON_AddTrueToObject(schema, "readOnly");
    return schema;
}

/* Of one scope's object, as GET config gives it. */
static cJSON *settings_schema(const struct setting *table, enum setting_scope scope)
{
    cJSON *schema = cJSON_Parse("{\"type\": \"object\"}");
    cJSON *properties = cJSON_AddObjectToObject(schema, "properties");
    cJSON *required = cJSON_AddArrayToObject(schema, "required");
    for (const struct setting *setting = table; setting->key; setting++) {
        if (setting->scope != scope)
            continue;
        cJSON_AddItemToObject(properties, setting->key, setting_schema(setting));
        if (!setting->is_private && setting->type != SETTING_LIST)
            cJSON_AddItemToArray(required, cJSON_CreateString(setting->key));
    }
    return schema;
}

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
