#include "settings/fields.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "settings/layer.h"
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

static struct string_list borrow_texts(const cJSON *array, GPtrArray *allocations)
{
    struct string_list list = {.items = g_new0(const char *, cJSON_GetArraySize(array) + 1)};
    for (const cJSON *item = array->child; item; item = item->next)
        list.items[list.count++] = item->valuestring;
    g_ptr_array_add(allocations, (void *)list.items);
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

static void store(const struct setting *setting, const cJSON *value, void *field,
                  GPtrArray *allocations)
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
    case SETTING_FRACTION:
    case SETTING_GAIN:
        *(double *)field = cJSON_IsNumber(value) ? value->valuedouble : NAN;
        if (g_strcmp0(cJSON_GetStringValue(value), "agc") == 0)
            *(double *)field = GAIN_AGC;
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
        *(struct string_list *)field = borrow_texts(value, allocations);
        break;
    case SETTING_LIST:
        *(const cJSON **)field = value;
        break;
    case SETTING_SWEEP:
        *(struct sweep_span *)field = span_of(value);
        break;
    }
}

/* `own` is the struct that holds the built-in groups. */
static void *field_of(const struct setting *setting, const void *own, GHashTable *groups)
{
    const char *fields =
        setting->group->value_bytes ? g_hash_table_lookup(groups, setting->group) : own;
    return (void *)(fields + setting->offset);
}

/* `values` holds each scope's object, or NULL to leave that scope out. */
static GHashTable *fill(const struct settings *settings, cJSON *values[2], enum setting_scope scope,
                        void *own)
{
    GHashTable *groups = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (const struct setting *setting = settings->table; setting->key; setting++) {
        const struct setting_group *group = setting->group;
        if (group->value_bytes && !g_hash_table_contains(groups, group))
            g_hash_table_insert(groups, (void *)group, g_malloc0(group->value_bytes));
        cJSON *object = values[setting->scope];
        if (!object || (!group->value_bytes && setting->scope != scope))
            continue;
        if (!layer_member(object, setting->key))
            layer_put(object, setting->key,
                      cJSON_Parse(setting->initial ? setting->initial : "null"));
        store(setting, layer_member(object, setting->key), field_of(setting, own, groups),
              settings->allocations);
    }
    return groups;
}

void fields_fill(struct settings *settings, const struct setting *table, cJSON *layer)
{
    settings->table = table;
    settings->allocations = g_ptr_array_new_with_free_func(g_free);
    settings->groups = fill(settings, (cJSON *[]){layer, NULL}, SCOPE_DAEMON, settings);
    cJSON *receivers = layer_open(layer, "receivers");
    settings->receivers = g_new0(struct receiver_settings, cJSON_GetArraySize(receivers));
    for (cJSON *values = receivers->child; values; values = values->next) {
        struct receiver_settings *receiver = &settings->receivers[settings->receiver_count++];
        receiver->id = values->string;
        receiver->groups = fill(settings, (cJSON *[]){layer, values}, SCOPE_RECEIVER, receiver);
    }
}

void fields_clear(struct settings *settings)
{
    for (size_t i = 0; i < settings->receiver_count; i++)
        g_hash_table_unref(settings->receivers[i].groups);
    g_clear_pointer(&settings->groups, g_hash_table_unref);
    g_clear_pointer(&settings->allocations, g_ptr_array_unref);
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
    if (setting->type == SETTING_GAIN && number == GAIN_AGC)
        return cJSON_CreateString("agc");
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
    case SETTING_FRACTION:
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
    case SETTING_LIST:
        return cJSON_Duplicate(*(const cJSON *const *)field, true);
    case SETTING_SWEEP:
        return sweep_span_to_json(field);
    }
    g_assert_not_reached();
}

static void load_scope(const struct setting *table, enum setting_scope scope, const void *own,
                       GHashTable *groups, bool is_owner, cJSON *values)
{
    for (const struct setting *setting = table; setting->key; setting++)
        if (setting->scope == scope && (is_owner || !setting->is_private))
            layer_put(values, setting->key,
                      load(setting, field_of(setting, own, groups), is_owner));
}

cJSON *settings_to_json(const struct settings *settings, bool is_owner)
{
    cJSON *root = cJSON_CreateObject();
    load_scope(settings->table, SCOPE_DAEMON, settings, settings->groups, is_owner, root);
    cJSON *receivers = layer_open(root, "receivers");
    for (size_t i = 0; i < settings->receiver_count; i++) {
        const struct receiver_settings *receiver = &settings->receivers[i];
        load_scope(settings->table, SCOPE_RECEIVER, receiver, receiver->groups, is_owner,
                   layer_open(receivers, receiver->id));
    }
    return root;
}

static bool differs(const struct setting *setting, const void *before, const void *after)
{
    g_autoptr(cJSON) old = load(setting, before, true);
    g_autoptr(cJSON) new = load(setting, after, true);
    return !cJSON_Compare(old, new, true);
}

/* `ignored` has a bit for each effect that does not count. */
static bool receivers_differ(const struct receiver_settings *a, const struct receiver_settings *b,
                             unsigned ignored)
{
    for (const struct setting *row = receiver_setting_group.rows; row->key; row++)
        if (!(ignored & 1U << row->effect) &&
            differs(row, (const char *)a + row->offset, (const char *)b + row->offset))
            return true;
    return false;
}

bool settings_same_receiver(const struct receiver_settings *a, const struct receiver_settings *b)
{
    return !receivers_differ(a, b, 0);
}

bool settings_same_frames(const struct receiver_settings *a, const struct receiver_settings *b)
{
    enum setting_effect unused = a->sweep.bin_hz > 0 ? AFFECTS_TUNED_FRAMES : AFFECTS_SWEPT_FRAMES;
    return !receivers_differ(a, b, 1U << AFFECTS_NO_FRAMES | 1U << unused);
}
