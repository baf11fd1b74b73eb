#include "features/replication/event_mirror.h"

#include <inttypes.h>
#include <math.h>

enum {
    MAX_COMPARED_EVENTS = 100000 /* for one batch, whatever period it claims */
};

static char *state_path(const struct event_mirror *mirror)
{
    return g_build_filename(mirror->folder, "site_ids.ini", NULL);
}

static void load(struct event_mirror *mirror)
{
    g_autofree char *path = state_path(mirror);
    g_autoptr(GKeyFile) state = g_key_file_new();
    g_key_file_load_from_file(state, path, G_KEY_FILE_NONE, NULL);
    int64_t offset = g_key_file_get_int64(state, "events", "offset", NULL);
    mirror->offset = CLAMP(offset, 0, (int64_t)EVENT_ID_LIMIT);
    mirror->file = g_key_file_get_int64(state, "events", "file", NULL);
    mirror->position = MAX((int64_t)event_store_newest_id(mirror->store) - mirror->offset, 0);
    mirror->is_loaded = true;
}

/* The events of an earlier file stay, and those of the new one follow them. */
static bool follow_file(struct event_mirror *mirror, const struct record_batch *batch,
                        struct error *err)
{
    bool is_other = batch->head < mirror->position ||
                    (batch->file && mirror->file && batch->file != mirror->file);
    int64_t newest = (int64_t)event_store_newest_id(mirror->store);
    int64_t offset = is_other ? MAX(newest, mirror->offset) : mirror->offset;
    int64_t file = is_other || batch->file ? batch->file : mirror->file;
    if (offset != mirror->offset || file != mirror->file) {
        g_autofree char *path = state_path(mirror);
        g_autofree char *text = g_strdup_printf(
            "[events]\nformat=1\noffset=%" PRId64 "\nfile=%" PRId64 "\n", offset, file);
        g_mkdir_with_parents(mirror->folder, 0700);
        if (!g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL))
            return error_set(err, ERROR_DEVICE, "the state directory cannot be written");
    }
    mirror->offset = offset;
    mirror->file = file;
    mirror->position = is_other ? 0 : mirror->position;
    return true;
}

static guint hash_event(const void *event)
{
    return g_double_hash(&((const struct event *)event)->time_s);
}

static gboolean is_same_event(const void *first, const void *second)
{
    const struct event *a = first, *b = second;
    return a->time_s == b->time_s && fabs(a->frequency_hz - b->frequency_hz) <= 1;
}

struct comparison {
    GHashTable *unknown;
    size_t count;
};

static bool strike_out(void *context, const struct event_record *stored)
{
    struct comparison *comparison = context;
    g_hash_table_remove(comparison->unknown, &stored->event);
    return ++comparison->count < MAX_COMPARED_EVENTS;
}

/* A site that goes back to a source, or to a backup, offers events again under other ids. Returns
 * the set of those that no earlier file has brought, which borrows the records; or NULL. */
static GHashTable *find_unknown(const struct event_mirror *mirror, const GPtrArray *records,
                                struct error *err)
{
    const double margin_s = 1e-3;
    g_autoptr(GHashTable) unknown = g_hash_table_new(hash_event, is_same_event);
    struct event_query query = event_query_all();
    query.before = (uint64_t)mirror->offset + 1;
    query.from_s = INFINITY;
    query.to_s = -INFINITY;
    for (guint i = 0; i < records->len; i++) {
        struct event *event = &((struct event_record *)records->pdata[i])->event;
        g_hash_table_add(unknown, event);
        query.from_s = fmin(query.from_s, event->time_s - margin_s);
        query.to_s = fmax(query.to_s, event->time_s + margin_s);
    }
    bool ok =
        mirror->offset == 0 || records->len == 0 ||
        event_store_list(mirror->store, &query, strike_out, &(struct comparison){unknown, 0}, err);
    return ok ? g_steal_pointer(&unknown) : NULL;
}

static bool add_records(struct event_mirror *mirror, const GPtrArray *records, int64_t last_id,
                        struct error *err)
{
    g_autoptr(GHashTable) unknown = find_unknown(mirror, records, err);
    if (!unknown)
        return false;
    for (guint i = 0; i < records->len; i++) {
        struct event_record *record = records->pdata[i];
        int64_t id = (int64_t)record->id;
        if (id <= mirror->position || id > last_id ||
            !g_hash_table_contains(unknown, &record->event))
            continue;
        record->id += (uint64_t)mirror->offset;
        if (record->id >= EVENT_ID_LIMIT / 2)
            return error_set(err, ERROR_INVALID, "an event's id is too large");
        if (!mirror->add(mirror->context, record))
            return error_set(err, ERROR_DEVICE, "its events cannot be stored here for now");
        mirror->position = id;
    }
    mirror->position = last_id;
    return true;
}

/* One that cannot be right is passed over, or it would hold up all that follow. */
static bool add_batch(struct event_mirror *mirror, const struct record_batch *batch,
                      struct error *err)
{
    g_autoptr(cJSON) array = record_list_unpack(batch->body, err);
    if (!array)
        return false;
    if (cJSON_GetArraySize(array) > RECORD_BATCH_MAX_EVENTS)
        return error_set(err, ERROR_INVALID, "a batch holds more than %d events",
                         RECORD_BATCH_MAX_EVENTS);
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func(g_free);
    bool ok = true;
    for (const cJSON *item = array->child; item; item = item->next) {
        struct event_record *record = event_record_from_json(item, err);
        ok &= record != NULL;
        if (record)
            g_ptr_array_add(records, record);
    }
    return add_records(mirror, records, batch->range.to, err) && ok;
}

bool event_mirror_write(struct event_mirror *mirror, const struct record_batch *batch,
                        struct error *err)
{
    if (!mirror->is_loaded)
        load(mirror);
    if (!follow_file(mirror, batch, err))
        return false;
    int64_t position = mirror->position;
    bool follows = batch->range.from <= position && position < batch->range.to &&
                   !(batch->is_first && position);
    return !follows || add_batch(mirror, batch, err);
}
