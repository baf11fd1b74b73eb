#include "settings/schema.h"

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
        return cJSON_Parse("{\"type\": \"array\"}");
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

cJSON *settings_schema(const struct setting *table, enum setting_scope scope)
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
