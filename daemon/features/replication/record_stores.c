#include "features/replication/record_stores.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "features/history/replica/row_codec.h"

enum {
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

/* ---- Events ---- */

/* Unlike the newest id, this does not fall when a crash loses the last events. */
static int64_t events_head(struct record_stores *stores)
{
    return (int64_t)event_store_next_id(stores->events->store, 0) - 1;
}

/* The time of its creation tells a file from an earlier one of the same name. */
static int64_t events_file(const struct record_stores *stores)
{
    g_autofree char *path = database_path(&events_schema, stores->folder);
    struct statx file = {0};
    if (statx(AT_FDCWD, path, 0, STATX_BTIME, &file) != 0)
        return 0;
    return 1 +
           (int64_t)(g_str_hash(path) ^ (uint32_t)file.stx_btime.tv_sec ^ file.stx_btime.tv_nsec);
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
    if (++listing->count < RECORD_BATCH_MAX_EVENTS &&
        listing->text_bytes < RECORD_BATCH_MAX_BYTES / 8)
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

static bool add_event(void *pipeline, const struct event_record *record)
{
    return event_pipeline_add_remote(pipeline, record);
}

static bool write_events(struct record_stores *stores, const struct record_batch *batch,
                         struct record_lack *lack, struct error *err)
{
    struct event_mirror *mirror = &stores->event_mirror;
    if (!mirror->store)
        *mirror = (struct event_mirror){stores->folder, stores->events->store, add_event,
                                        .context = stores->events};
    bool ok = event_mirror_write(mirror, batch, err);
    *lack = lack_between(mirror->position, batch->head);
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

static struct history_replica *replica_of(struct record_stores *stores)
{
    if (!stores->replica)
        stores->replica = history_replica_create(stores->folder);
    return stores->replica;
}

bool record_stores_trim(struct record_stores *stores)
{
    int64_t quota_bytes = stores->history_quota_bytes;
    if (quota_bytes == 0 || quota_bytes == stores->trimmed_to_bytes)
        return false;
    bool has_more = false;
    if ((int64_t)history_writer_status(stores->history->writer).summary.bytes > quota_bytes) {
        has_more = history_replica_trim(replica_of(stores), quota_bytes, (int64_t)clock_utc_s());
        history_writer_wake(stores->history->writer);
    }
    stores->trimmed_to_bytes = has_more ? 0 : quota_bytes;
    return has_more;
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
    struct replica_gaps gaps;
    /* A clock can be late too, so a second is still to come only if both say so. */
    int64_t present_s = MAX(batch->head, (int64_t)clock_utc_s());
    if (!rows || !history_replica_add(replica_of(stores),
                                      (struct row_period){batch->range.from, batch->range.to}, rows,
                                      present_s, quota_bytes, &gaps, err))
        return false;
    history_writer_wake(stores->history->writer);
    *lack = (struct record_lack){{MAX(gaps.newest.from_s, 0), gaps.newest.to_s}, gaps.total_s};
    return true;
}

const struct record_type record_types[RECORD_KINDS] = {
    [RECORD_EVENTS] = {0.5, 0.6, events_head, read_events, write_events, events_file},
    [RECORD_EMITTERS] = {3, 0.15, emitters_head, read_emitters, write_emitters, NULL},
    [RECORD_HISTORY] = {2, 0.6, history_head, read_history, write_history, NULL},
};
