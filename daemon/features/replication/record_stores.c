#include "features/replication/record_stores.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "features/history/replica/row_codec.h"

enum {
    MAX_BATCH_EVENTS = 250,
    EMITTERS_BATCH_BYTES = 256 << 10, /* of text; so that busy ones cannot fill each batch */
    /* A second may end with two rows, and the later one comes a second late. */
    ROW_SETTLING_S = 2,
    /* A site whose clock is further ahead would use up seconds that have yet to be recorded. */
    MAX_AHEAD_S = 3600,
};

static struct record_lack lack_between(int64_t position, int64_t head)
{
    head = MAX(head, position);
    return (struct record_lack){{position, head}, head - position};
}

/* ---- Events. A hub stores them in order and under the site's ids, so its newest is its position.
 */

/* Unlike the newest id, this does not fall when a crash loses the last events. */
static int64_t events_head(struct record_stores *stores)
{
    return (int64_t)event_store_next_id(stores->events->store, 0) - 1;
}

struct event_listing {
    cJSON *array;
    unsigned view;
    size_t count, text_bytes;
    struct record_range *range;
};

static bool append_event(void *context, const struct event_record *record)
{
    struct event_listing *listing = context;
    cJSON_AddItemToArray(listing->array, event_record_to_json(record, listing->view));
    listing->text_bytes += (record->rules ? strlen(record->rules) : 0) +
                           (record->messages ? strlen(record->messages) : 0);
    if (++listing->count < MAX_BATCH_EVENTS && listing->text_bytes < RECORD_BATCH_MAX_BYTES / 8)
        return true;
    listing->range->to = (int64_t)record->id;
    return false;
}

static bool read_events(struct record_stores *stores, struct record_batch *batch,
                        bool is_asked_for G_GNUC_UNUSED, struct error *err)
{
    g_autoptr(cJSON) array = cJSON_CreateArray();
    struct event_listing listing = {
        array, stores->events->has_mqtt_messages ? EVENT_VIEW_ALL : EVENT_VIEW_EMITTER,
        .range = &batch->range};
    struct event_query query = event_query_all();
    query.after = (uint64_t)batch->range.from;
    query.before = (uint64_t)batch->range.to + 1;
    batch->is_first = batch->range.from == 0;
    if (batch->is_first)
        query.from_s = clock_utc_s() - HISTORY_REPLICA_FIRST_S;
    if (!event_store_list(stores->events->store, &query, append_event, &listing, err))
        return false;
    batch->body = record_list_pack(array);
    return true;
}

static char *offset_path(const struct record_stores *stores)
{
    return g_build_filename(stores->folder, "site_ids.ini", NULL);
}

static void load_event_position(struct record_stores *stores)
{
    g_autofree char *path = offset_path(stores);
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL);
    int64_t newest = (int64_t)event_store_newest_id(stores->events->store);
    stores->event_id_offset =
        CLAMP(g_key_file_get_int64(file, "events", "offset", NULL), 0, newest);
    stores->event_position = newest - stores->event_id_offset;
    stores->is_loaded = true;
}

/* The site has begun a new file of events. Those here stay, and the new ones follow them. */
static bool restart_event_ids(struct record_stores *stores, struct error *err)
{
    int64_t offset = (int64_t)event_store_newest_id(stores->events->store);
    g_autofree char *path = offset_path(stores);
    g_autofree char *text = g_strdup_printf("[events]\nformat=1\noffset=%" PRId64 "\n", offset);
    if (offset > stores->event_id_offset && !g_file_set_contents(path, text, -1, NULL))
        return error_set(err, ERROR_DEVICE, "the state directory cannot be written");
    stores->event_id_offset = offset;
    stores->event_position = 0;
    return true;
}

/* One that cannot be right is passed over, or it would hold up all that follow. */
static bool add_events(struct record_stores *stores, const struct record_batch *batch,
                       struct error *err)
{
    g_autoptr(cJSON) array = record_list_unpack(batch->body, err);
    if (!array)
        return false;
    bool ok = true;
    const cJSON *item;
    cJSON_ArrayForEach(item, array)
    {
        g_autofree struct event_record *record = event_record_from_json(item, err);
        int64_t id = record ? (int64_t)record->id : 0;
        ok &= record != NULL;
        if (id <= stores->event_position || id > batch->range.to)
            continue;
        record->id += (uint64_t)stores->event_id_offset;
        if (record->id >= EVENT_ID_LIMIT / 2)
            return error_set(err, ERROR_INVALID, "an event's id is too large");
        if (!event_pipeline_add_remote(stores->events, record))
            return error_set(err, ERROR_DEVICE, "its events cannot be stored here for now");
        stores->event_position = id;
    }
    stores->event_position = batch->range.to;
    return ok;
}

static bool write_events(struct record_stores *stores, const struct record_batch *batch,
                         struct record_lack *lack, struct error *err)
{
    if (!stores->is_loaded)
        load_event_position(stores);
    if (batch->head < stores->event_position && !restart_event_ids(stores, err))
        return false;
    int64_t position = stores->event_position;
    bool follows = batch->range.from <= position && position < batch->range.to &&
                   !(batch->is_first && position);
    bool ok = !follows || add_events(stores, batch, err);
    *lack = lack_between(stores->event_position, batch->head);
    return ok;
}

/* ---- Emitters. A hub reads them all again when it starts. ---- */

static int64_t emitters_head(struct record_stores *stores)
{
    return (int64_t)inventory_revision(stores->inventory);
}

static bool read_emitters(struct record_stores *stores, struct record_batch *batch,
                          bool is_asked_for, struct error *err G_GNUC_UNUSED)
{
    G_STATIC_ASSERT(EMITTERS_BATCH_BYTES + INVENTORY_MAX_CHANGE_BYTES < RECORD_BATCH_MAX_BYTES);
    uint64_t after = (uint64_t)batch->range.from, until = (uint64_t)batch->range.to;
    unsigned view = (stores->events->has_mqtt_messages ? EMITTER_PRIVATE : 0) |
                    (is_asked_for ? EMITTER_DETAIL : 0);
    g_autoptr(cJSON) array = cJSON_CreateArray();
    for (size_t bytes = 0; after < until && bytes < EMITTERS_BATCH_BYTES;) {
        g_autoptr(cJSON) item = inventory_next_change(stores->inventory, &after, until, view);
        char *text = item ? cJSON_PrintUnformatted(item) : NULL;
        if (text) {
            bytes += strlen(text);
            cJSON_AddItemToArray(array, cJSON_CreateRaw(text));
        }
        cJSON_free(text);
    }
    batch->range.to = (int64_t)after;
    batch->body = record_list_pack(array);
    return true;
}

static bool write_emitters(struct record_stores *stores, const struct record_batch *batch,
                           struct record_lack *lack, struct error *err)
{
    if (batch->head < stores->emitter_position)
        stores->emitter_position = 0;
    bool ok = true;
    if (batch->range.from <= stores->emitter_position &&
        stores->emitter_position < batch->range.to) {
        g_autoptr(cJSON) array = record_list_unpack(batch->body, err);
        const cJSON *item;
        cJSON_ArrayForEach(item, array) ok &= inventory_apply_change(stores->inventory, item, err);
        ok &= array != NULL;
        stores->emitter_position = array ? batch->range.to : stores->emitter_position;
    }
    *lack = lack_between(stores->emitter_position, batch->head);
    return ok;
}

/* ---- The history. The present comes first, and gaps fill from the newest back. ---- */

static int64_t history_head(struct record_stores *stores)
{
    double stored_s = history_writer_status(stores->history->writer).summary.to_s;
    return stored_s > 0 ? (int64_t)fmin(stored_s, clock_utc_s() - ROW_SETTLING_S) : 0;
}

static bool read_history(struct record_stores *stores, struct record_batch *batch,
                         bool is_asked_for G_GNUC_UNUSED, struct error *err)
{
    /* A bin of a row takes about a byte, and the history may have a quarter of the rate. */
    double bins_per_s = stores->site->bits_per_s / 8 / 4;
    g_autoptr(GPtrArray) recent = history_writer_recent(stores->history->writer);
    struct row_period period = {batch->range.from, batch->range.to};
    g_autoptr(GPtrArray) rows =
        history_export_rows(&(struct history_source){stores->folder, .recent = recent}, &period,
                            (uint32_t)CLAMP(bins_per_s, 64, HISTORY_MAX_BINS), err);
    batch->range.from = period.from_s;
    batch->body = rows ? row_codec_encode(rows) : NULL;
    return rows != NULL;
}

static bool write_history(struct record_stores *stores, const struct record_batch *batch,
                          struct record_lack *lack, struct error *err)
{
    int64_t quota_bytes = stores->history_quota_bytes;
    if (quota_bytes == 0 || batch->head == 0)
        return true;
    if ((double)batch->range.to > clock_utc_s() + MAX_AHEAD_S)
        return error_set(err, ERROR_INVALID,
                         "its history waits, since its clock is over an hour ahead of this one");
    g_autoptr(GPtrArray) rows = row_codec_decode(batch->body, err);
    if (!stores->replica)
        stores->replica = history_replica_create(stores->folder);
    struct replica_gaps gaps;
    if (!rows || !history_replica_add(stores->replica,
                                      (struct row_period){batch->range.from, batch->range.to}, rows,
                                      quota_bytes, &gaps, err))
        return false;
    history_writer_wake(stores->history->writer);
    *lack = (struct record_lack){{MAX(gaps.newest.from_s, 0), gaps.newest.to_s}, gaps.total_s};
    return true;
}

const struct record_type record_types[RECORD_KINDS] = {
    [RECORD_EVENTS] = {0.5, 0.6, events_head, read_events, write_events},
    [RECORD_EMITTERS] = {3, 0.15, emitters_head, read_emitters, write_emitters},
    [RECORD_HISTORY] = {2, 0.6, history_head, read_history, write_history},
};
