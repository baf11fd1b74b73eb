#include "features/alerts/home_assistant/devices.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/timestamp.h"
#include "features/alerts/home_assistant/fields.h"

enum {
    MAX_FIELDS = 32,
    MAX_STATE_CHARACTERS = 255, /* Home Assistant's limit */
};

/* The digest keeps apart what differs only in letters that are replaced. */
struct device_names device_names_create(const char *prefix, const char *status_topic,
                                        const char *receiver)
{
    char *base_topic = g_strjoin("/", prefix, receiver, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, base_topic, -1);
    char *node = g_strdup_printf("spectrumd_%s_%.8s", receiver, digest);
    return (struct device_names){receiver, status_topic, base_topic, g_strdelimit(node, ".", '_')};
}

void device_names_clear(struct device_names *names)
{
    g_free(names->base_topic);
    g_free(names->node);
}

char *device_state_topic(const struct device_names *names, uint64_t emitter)
{
    return g_strdup_printf("%s/emitter/%" PRIu64, names->base_topic, emitter);
}

uint64_t device_emitter_of(const char *config_topic)
{
    g_auto(GStrv) levels = g_strsplit(config_topic, "/", 0);
    return g_strv_length(levels) == 5 && g_str_has_prefix(levels[3], "emitter")
               ? g_ascii_strtoull(levels[3] + strlen("emitter"), NULL, 10)
               : 0;
}

GHashTable *device_messages_create(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, cJSON_free);
}

/* ---- Entities ---- */

struct device {
    const struct device_names *names;
    GHashTable *messages;
    const char *object; /* "receiver" or "emitter7" */
    const char *state_topic;
    cJSON *info;
};

enum availability {
    WITH_DAEMON,
    WITH_RECEIVER, /* which must be running */
    WITH_EMITTER,  /* which must not be silent either */
};

struct entity {
    const char *component, *key, *name;
    const char *value; /* a template's expression */
    struct field_kind kind;
    enum availability availability;
    bool is_diagnostic;
};

static void put(cJSON *object, const char *key, const char *text)
{
    if (text)
        cJSON_AddStringToObject(object, key, text);
}

static void add_condition(cJSON *list, const char *topic, const char *template)
{
    cJSON *condition = cJSON_CreateObject();
    cJSON_AddItemToArray(list, condition);
    put(condition, "topic", topic);
    put(condition, "value_template", template);
}

static void add_availability(cJSON *config, const struct device *device, enum availability needs)
{
    g_autofree char *receiver_topic = g_strconcat(device->names->base_topic, "/state", NULL);
    cJSON *list = cJSON_AddArrayToObject(config, "availability");
    add_condition(list, device->names->status_topic, NULL);
    if (needs >= WITH_RECEIVER)
        add_condition(list, receiver_topic,
                      "{{ 'online' if value_json.state == 'running' else 'offline' }}");
    if (needs >= WITH_EMITTER)
        add_condition(list, device->state_topic,
                      "{{ 'online' if value_json.presence == 'ON' else 'offline' }}");
    put(config, "availability_mode", "all");
}

static cJSON *configure(const struct device *device, const struct entity *entity)
{
    g_autofree char *id = g_strjoin("_", device->names->node, device->object, entity->key, NULL);
    g_autofree char *template = g_strdup_printf("{{ %s }}", entity->value);
    cJSON *config = cJSON_CreateObject();
    put(config, "name", entity->name);
    put(config, "unique_id", id);
    put(config, "state_topic", device->state_topic);
    put(config, "value_template", template);
    put(config, "device_class", entity->kind.device_class);
    put(config, "unit_of_measurement", entity->kind.unit);
    put(config, "state_class", entity->kind.state_class);
    put(config, "entity_category", entity->is_diagnostic ? "diagnostic" : NULL);
    add_availability(config, device, entity->availability);
    cJSON_AddItemToObject(config, "device", cJSON_Duplicate(device->info, true));
    cJSON *origin = cJSON_AddObjectToObject(config, "origin");
    put(origin, "name", "spectrumd");
    put(origin, "sw_version", SPECTRUMD_VERSION);
    return config;
}

static void add_config(const struct device *device, const struct entity *entity,
                       const cJSON *config)
{
    g_hash_table_insert(device->messages,
                        g_strdup_printf(DISCOVERY_PREFIX "/%s/%s/%s_%s/config", entity->component,
                                        device->names->node, device->object, entity->key),
                        cJSON_PrintUnformatted(config));
}

static void add_entity(const struct device *device, const struct entity *entity)
{
    g_autoptr(cJSON) config = configure(device, entity);
    add_config(device, entity, config);
}

static cJSON *describe_device(const char *identifier, const char *name, const char *model)
{
    cJSON *info = cJSON_CreateObject();
    cJSON_AddItemToObject(info, "identifiers", cJSON_CreateStringArray(&identifier, 1));
    put(info, "name", name);
    put(info, "model", model);
    return info;
}

/* ---- The receiver ---- */

static void add_alerts(struct device device)
{
    static const struct entity entity = {
        "event", "alert", "Alert",
        .value = "{'event_type': value_json.type, 'text': value_json.text,"
                 " 'emitter': value_json.emitter} | tojson"};
    g_autofree char *topic = g_strconcat(device.names->base_topic, "/alert", NULL);
    device.state_topic = topic;
    g_autoptr(cJSON) config = configure(&device, &entity);
    cJSON_AddItemToObject(
        config, "event_types",
        cJSON_CreateStringArray((const char *[]){"new", "silent", "back", "rule"}, 4));
    add_config(&device, &entity, config);
}

GHashTable *device_of_receiver(const struct device_names *names)
{
    static const struct entity entities[] = {
        {"sensor", "state", "State", .value = "value_json.state"},
        {"sensor", "frequency", "Frequency", "value_json.frequency_hz", .kind = {"frequency", "Hz"},
         WITH_RECEIVER, true},
        {"sensor", "samples_dropped", "Samples lost", "value_json.samples_dropped",
         .kind = {.state_class = "total_increasing"}, .is_diagnostic = true},
    };
    g_autofree char *topic = g_strconcat(names->base_topic, "/state", NULL);
    g_autofree char *name = g_strdelimit(g_strdup(names->base_topic), "/", ' ');
    g_autoptr(cJSON) info = describe_device(names->node, name, "spectrumd receiver");
    put(info, "sw_version", SPECTRUMD_VERSION);
    struct device device = {names, device_messages_create(), "receiver", topic, info};
    for (size_t i = 0; i < G_N_ELEMENTS(entities); i++)
        add_entity(&device, &entities[i]);
    add_alerts(device);
    return device.messages;
}

/* ---- An emitter ---- */

/* The name goes into a topic and a template. */
static bool is_usable(const cJSON *field)
{
    return g_regex_match_simple("\\A[A-Za-z][A-Za-z0-9_]{0,39}\\z", field->string, 0, 0) &&
           !field_is_metadata(field->string) &&
           (cJSON_IsNumber(field) || cJSON_IsBool(field) ||
            (cJSON_IsString(field) &&
             g_utf8_strlen(field->valuestring, -1) <= MAX_STATE_CHARACTERS));
}

static void add_fields(const struct device *device, const cJSON *values, bool has_messages,
                       cJSON *decoded)
{
    for (const cJSON *field = values ? values->child : NULL;
         field && cJSON_GetArraySize(decoded) < MAX_FIELDS; field = field->next) {
        struct field_kind kind;
        if (!is_usable(field) || !(field_kind_of(field, &kind) || has_messages))
            continue;
        /* A binary sensor may say the opposite of its field, so it gets another key. */
        g_autofree char *key = g_strconcat(kind.is_binary ? "binary_" : "", field->string, NULL);
        g_autofree char *object = g_strconcat("decoded_", field->string, NULL);
        g_autofree char *label = field_label(field->string, &kind);
        g_autofree char *value = g_strdup_printf("value_json.decoded['%s']", key);
        cJSON_AddItemToObject(decoded, field->string, cJSON_Duplicate(field, false));
        if (kind.is_binary)
            put(decoded, key, field_is_on(field) ? "ON" : "OFF");
        add_entity(device, &(struct entity){kind.is_binary ? "binary_sensor" : "sensor", object,
                                            label, value, kind, .availability = WITH_EMITTER});
    }
}

static const cJSON *member(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static cJSON *describe_state(const cJSON *emitter)
{
    cJSON *state = cJSON_CreateObject();
    bool is_silent = g_strcmp0(cJSON_GetStringValue(member(emitter, "state")), "silent") == 0;
    put(state, "presence", is_silent ? "OFF" : "ON");
    put(state, "last_seen", timestamp_format(member(emitter, "last_seen")->valuedouble).text);
    static const char *const copied[] = {"name", "level_dbfs", "frequency_hz", "count"};
    for (size_t i = 0; i < G_N_ELEMENTS(copied); i++)
        cJSON_AddItemToObject(state, copied[i], cJSON_Duplicate(member(emitter, copied[i]), false));
    return state;
}

GHashTable *device_of_emitter(const struct device_names *names, const cJSON *emitter,
                              bool has_messages)
{
    /* The class signal_strength allows only dB and dBm. */
    static const struct entity entities[] = {
        {"binary_sensor", "presence", "Presence", "value_json.presence", .kind = {"presence"},
         WITH_RECEIVER},
        {"sensor", "last_seen", "Last seen", "value_json.last_seen", .kind = {"timestamp"}},
        {"sensor", "level", "Level", "value_json.level_dbfs", .kind = {NULL, "dBFS", "measurement"},
         WITH_EMITTER, true},
    };
    uint64_t id = (uint64_t)member(emitter, "id")->valuedouble;
    g_autofree char *object = g_strdup_printf("emitter%" PRIu64, id);
    g_autofree char *identifier = g_strjoin("_", names->node, object, NULL);
    const cJSON *identity = has_messages ? member(emitter, "identity") : NULL;
    g_autoptr(cJSON) info = describe_device(identifier, member(emitter, "name")->valuestring,
                                            cJSON_GetStringValue(member(identity, "model")));
    put(info, "via_device", names->node);
    char *topic = device_state_topic(names, id);
    struct device device = {names, device_messages_create(), object, topic, info};
    for (size_t i = 0; i < G_N_ELEMENTS(entities); i++)
        add_entity(&device, &entities[i]);

    g_autoptr(cJSON) state = describe_state(emitter);
    cJSON_AddItemToObject(state, "identity",
                          identity ? cJSON_Duplicate(identity, true) : cJSON_CreateNull());
    add_fields(&device, member(emitter, "values"), has_messages,
               cJSON_AddObjectToObject(state, "decoded"));
    g_hash_table_insert(device.messages, topic, cJSON_PrintUnformatted(state));
    return device.messages;
}
