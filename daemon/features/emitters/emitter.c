#include "features/emitters/emitter.h"

#include <string.h>

enum {
    MAX_VALUES = 40,
    MAX_VALUE_NAME_BYTES = 48,
    MAX_VALUE_BYTES = 256,
    MAX_BELIEVED_ONCE = 3, /* transmissions, of which one was decoded */
};

struct emitter *emitter_new(uint64_t key)
{
    struct emitter *emitter = g_new(struct emitter, 1);
    *emitter = (struct emitter){.key = key,
                                .parts = g_ptr_array_new(),
                                .former_ids = g_array_new(false, false, sizeof(uint64_t)),
                                .silent_after_s = NAN,
                                .link = {.data = emitter}};
    return emitter;
}

void emitter_free(void *data)
{
    g_autofree struct emitter *emitter = data;
    for (guint i = 0; i < emitter->parts->len; i++)
        profile_free(emitter_part(emitter, i));
    g_ptr_array_unref(emitter->parts);
    g_array_unref(emitter->former_ids);
    g_free(emitter->name);
    g_free(emitter->note);
    cJSON_Delete(emitter->values);
    g_free(emitter->picture);
}

struct profile *emitter_part(const struct emitter *emitter, unsigned index)
{
    return emitter->parts->pdata[index];
}

struct profile *emitter_main_part(const struct emitter *emitter)
{
    struct profile *best = emitter_part(emitter, 0);
    for (guint i = 1; i < emitter->parts->len; i++) {
        struct profile *part = emitter_part(emitter, i);
        if (part->first_seen_s > best->last_seen_s ||
            (part->last_seen_s >= best->first_seen_s && part->count > best->count))
            best = part;
    }
    return best;
}

double emitter_count(const struct emitter *emitter)
{
    double count = 0;
    for (guint i = 0; i < emitter->parts->len; i++)
        count += emitter_part(emitter, i)->count;
    return count;
}

double emitter_first_seen_s(const struct emitter *emitter)
{
    double time_s = INFINITY;
    for (guint i = 0; i < emitter->parts->len; i++)
        time_s = fmin(time_s, emitter_part(emitter, i)->first_seen_s);
    return time_s;
}

double emitter_last_seen_s(const struct emitter *emitter)
{
    double time_s = -INFINITY;
    for (guint i = 0; i < emitter->parts->len; i++)
        time_s = fmax(time_s, emitter_part(emitter, i)->last_seen_s);
    return time_s;
}

bool emitter_is_brief(const struct emitter *emitter)
{
    return !emitter->is_touched &&
           emitter_last_seen_s(emitter) - emitter_first_seen_s(emitter) <= EMITTER_BRIEF_S;
}

/* Now and then a protocol without a checksum, which rtl_433 calls mic, is read into noise. */
const struct identity *emitter_part_identity(const struct profile *part)
{
    bool is_chance = part->claims[0].score <= 1 && part->count > MAX_BELIEVED_ONCE &&
                     !cJSON_GetObjectItemCaseSensitive(part->emitter->values, "mic");
    return part->claim_count && !is_chance ? &part->claims[0].identity : NULL;
}

const struct identity *emitter_identity(const struct emitter *emitter)
{
    const struct identity *identity = emitter_part_identity(emitter_main_part(emitter));
    for (guint i = 0; i < emitter->parts->len && !identity; i++)
        identity = emitter_part_identity(emitter_part(emitter, i));
    return identity;
}

struct activity emitter_activity(const struct emitter *emitter)
{
    struct activity activity = emitter_part(emitter, 0)->activity;
    for (guint i = 1; i < emitter->parts->len; i++)
        activity_merge(&activity, &emitter_part(emitter, i)->activity);
    return activity;
}

static bool is_short_text(const char *text, size_t most_bytes)
{
    return text && strlen(text) <= most_bytes && g_utf8_validate(text, -1, NULL);
}

void values_update(cJSON **values, const cJSON *message)
{
    for (const cJSON *field = cJSON_IsObject(message) ? message->child : NULL; field;
         field = field->next) {
        bool is_plain = cJSON_IsNumber(field) || cJSON_IsBool(field) ||
                        is_short_text(cJSON_GetStringValue(field), MAX_VALUE_BYTES);
        if (!is_plain || !is_short_text(field->string, MAX_VALUE_NAME_BYTES))
            continue;
        if (!*values)
            *values = cJSON_CreateObject();
        if (cJSON_GetObjectItemCaseSensitive(*values, field->string))
            cJSON_ReplaceItemInObjectCaseSensitive(*values, field->string,
                                                   cJSON_Duplicate(field, false));
        else if (cJSON_GetArraySize(*values) < MAX_VALUES)
            cJSON_AddItemToObject(*values, field->string, cJSON_Duplicate(field, false));
    }
}
