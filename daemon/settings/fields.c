#include "settings/fields.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "settings/layer.h"
#include "settings/layered_config.h"
#include "settings/origin.h"
#include "settings/sweep_span.h"

static_assert(sizeof(enum iq_format) == sizeof(int) && sizeof(enum window_kind) == sizeof(int),
              "choices are stored as int");

static int choice_index(const struct setting *setting, const cJSON *value)
{
    int index = 0;
    while (strcmp(setting->choices[index], value->valuestring) != 0)
        index++;
    return index;
}

static struct string_list borrow_texts(const cJSON *array)
{
    struct string_list list = {.items = g_new0(const char *, cJSON_GetArraySize(array) + 1)};
    for (const cJSON *item = array->child; item; item = item->next)
        list.items[list.count++] = item->valuestring;
    return list;
}

static enum switch_setting switch_of(const cJSON *value)
{
    if (!cJSON_IsBool(value))
        return SWITCH_AUTO;
    return cJSON_IsTrue(value) ? SWITCH_ON : SWITCH_OFF;
}

static struct sweep_span span_of(const cJSON *value)
{
    struct sweep_span span;
    struct error ignored;
    return sweep_span_read(value, &span, &ignored) ? span : (struct sweep_span){0};
}

static void store(const struct setting *setting, const cJSON *value, void *field)
{
    switch (setting->type) {
    case SETTING_TEXT:
    case SETTING_PATH:
    case SETTING_SOURCE:
    case SETTING_LISTEN:
        *(const char **)field = cJSON_GetStringValue(value);
        break;
    case SETTING_HZ:
    case SETTING_SECONDS:
    case SETTING_NUMBER:
    case SETTING_SHARE:
    case SETTING_GAIN:
        *(double *)field = cJSON_IsNumber(value) ? value->valuedouble : NAN;
        break;
    case SETTING_COUNT:
        *(uint32_t *)field = (uint32_t)value->valuedouble;
        break;
    case SETTING_SWITCH:
        *(bool *)field = cJSON_IsTrue(value);
        break;
    case SETTING_AUTO_SWITCH:
        *(enum switch_setting *)field = switch_of(value);
        break;
    case SETTING_BRANCH:
    case SETTING_CHOICE:
        *(int *)field = choice_index(setting, value);
        break;
    case SETTING_HOSTS:
    case SETTING_ORIGINS:
    case SETTING_NETWORKS:
        *(struct string_list *)field = borrow_texts(value);
        break;
    case SETTING_BOOKMARKS:
    case SETTING_BANDS:
    case SETTING_METERED_BANDS:
    case SETTING_RULES:
        *(const cJSON **)field = value;
        break;
    case SETTING_SWEEP:
        *(struct sweep_span *)field = span_of(value);
        break;
    }
}

static void fill_scope(enum setting_scope scope, cJSON *values, void *fields)
{
    for (const struct setting *setting = setting_table; setting->key; setting++) {
        if (setting->scope != scope)
            continue;
        if (!layer_member(values, setting->key))
            layer_put(values, setting->key,
                      cJSON_Parse(setting->initial ? setting->initial : "null"));
        store(setting, layer_member(values, setting->key), (char *)fields + setting->offset);
    }
}

void fields_fill(struct settings *settings, cJSON *layer)
{
    fill_scope(SCOPE_DAEMON, layer, settings);
    cJSON *receivers = layer_open(layer, "receivers");
    settings->receivers = g_new0(struct receiver_settings, cJSON_GetArraySize(receivers));
    settings->receiver_count = 0;
    for (cJSON *values = receivers->child; values; values = values->next) {
        struct receiver_settings *receiver = &settings->receivers[settings->receiver_count++];
        receiver->id = values->string;
        fill_scope(SCOPE_RECEIVER, values, receiver);
    }
}

static void clear_scope(enum setting_scope scope, void *fields)
{
    for (const struct setting *setting = setting_table; setting->key; setting++)
        if (setting->scope == scope && setting_is_text_list(setting))
            g_free(((struct string_list *)((char *)fields + setting->offset))->items);
}

void fields_clear(struct settings *settings)
{
    clear_scope(SCOPE_DAEMON, settings);
    for (size_t i = 0; i < settings->receiver_count; i++)
        clear_scope(SCOPE_RECEIVER, &settings->receivers[i]);
    g_free(settings->receivers);
    *settings = (struct settings){0};
}

static cJSON *load_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return cJSON_CreateString(valid);
}

static cJSON *load_number(const struct setting *setting, double number)
{
    if (!isnan(number))
        return cJSON_CreateNumber(number);
    return setting->type == SETTING_GAIN ? cJSON_CreateString("auto") : cJSON_CreateNull();
}

static cJSON *load_switch(enum switch_setting value)
{
    return value == SWITCH_AUTO ? cJSON_CreateString("auto") : cJSON_CreateBool(value == SWITCH_ON);
}

static cJSON *load_texts(const struct string_list *list)
{
    cJSON *array = cJSON_CreateArray();
    for (size_t i = 0; i < list->count; i++)
        cJSON_AddItemToArray(array, load_text(list->items[i]));
    return array;
}

static cJSON *load(const struct setting *setting, const void *field, bool is_owner)
{
    const char *const *text = field;
    switch (setting->type) {
    case SETTING_SOURCE:
        return load_text(is_owner ? *text : origin_public_source(*text));
    case SETTING_TEXT:
    case SETTING_PATH:
    case SETTING_LISTEN:
        return *text ? load_text(*text) : cJSON_CreateNull();
    case SETTING_HZ:
    case SETTING_SECONDS:
    case SETTING_NUMBER:
    case SETTING_SHARE:
    case SETTING_GAIN:
        return load_number(setting, *(const double *)field);
    case SETTING_COUNT:
        return cJSON_CreateNumber(*(const uint32_t *)field);
    case SETTING_SWITCH:
        return cJSON_CreateBool(*(const bool *)field);
    case SETTING_AUTO_SWITCH:
        return load_switch(*(const enum switch_setting *)field);
    case SETTING_BRANCH:
    case SETTING_CHOICE:
        return cJSON_CreateString(setting->choices[*(const int *)field]);
    case SETTING_HOSTS:
    case SETTING_ORIGINS:
    case SETTING_NETWORKS:
        return load_texts(field);
    case SETTING_BOOKMARKS:
    case SETTING_BANDS:
    case SETTING_METERED_BANDS:
    case SETTING_RULES:
        return cJSON_Duplicate(*(const cJSON *const *)field, true);
    case SETTING_SWEEP:
        return sweep_span_to_json(field);
    }
    g_assert_not_reached();
}

static void load_scope(enum setting_scope scope, const void *fields, bool is_owner, cJSON *values)
{
    for (const struct setting *setting = setting_table; setting->key; setting++)
        if (setting->scope == scope && (is_owner || !setting->is_private))
            layer_put(values, setting->key,
                      load(setting, (const char *)fields + setting->offset, is_owner));
}

cJSON *settings_to_json(const struct settings *settings, bool is_owner)
{
    cJSON *root = cJSON_CreateObject();
    load_scope(SCOPE_DAEMON, settings, is_owner, root);
    cJSON *receivers = layer_open(root, "receivers");
    for (size_t i = 0; i < settings->receiver_count; i++) {
        const struct receiver_settings *receiver = &settings->receivers[i];
        load_scope(SCOPE_RECEIVER, receiver, is_owner, layer_open(receivers, receiver->id));
    }
    return root;
}

static const char *first_change(enum setting_scope scope, bool fixed_only, const void *before,
                                const void *after)
{
    for (const struct setting *setting = setting_table; setting->key; setting++) {
        if (setting->scope != scope || (fixed_only && !setting->is_fixed))
            continue;
        g_autoptr(cJSON) old = load(setting, (const char *)before + setting->offset, true);
        g_autoptr(cJSON) new = load(setting, (const char *)after + setting->offset, true);
        if (!cJSON_Compare(old, new, true))
            return setting->key;
    }
    return NULL;
}

const char *settings_needs_restart(const struct settings *before, const struct settings *after)
{
    if (before->receiver_count != after->receiver_count)
        return "receivers";
    const char *key = first_change(SCOPE_DAEMON, true, before, after);
    for (size_t i = 0; !key && i < before->receiver_count; i++)
        key = g_str_equal(before->receivers[i].id, after->receivers[i].id)
                  ? first_change(SCOPE_RECEIVER, true, &before->receivers[i], &after->receivers[i])
                  : "receivers";
    return key;
}

bool settings_same_receiver(const struct receiver_settings *a, const struct receiver_settings *b)
{
    return !first_change(SCOPE_RECEIVER, false, a, b);
}
