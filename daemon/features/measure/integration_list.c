#include "features/measure/integration_list.h"

#include "base/clock.h"
#include "dsp/window.h"

enum {
    MAX_KEPT = 1000,
    ROW_BYTES = 4096, /* a page at most goes to each row's other columns */
};

static const double guest_grace_s = 60, guest_keep_s = 10 * 60;
static const double save_every_s = 30, undo_s = 24 * 3600;

static void entry_free(void *data)
{
    struct entry *entry = data;
    integration_clear(&entry->integration);
    claim_release(entry->claim);
    part_unref(entry->result);
    g_free(entry);
}

static void purge(struct entry *entry)
{
    if (entry->is_kept)
        store_remove(entry->list->store, &entry->record);
    g_ptr_array_remove(entry->list->entries, entry);
}

struct record entry_progress(const struct entry *entry)
{
    struct record record = entry->record;
    const struct frame_info *info = &entry->integration.sum.info;
    if (info->ffts == 0)
        return record;
    record.parts = entry->finished_parts + 1;
    record.done_s = entry->finished_s + info->duration_s;
    if (entry->finished_parts == 0)
        record.info = *info;
    return record;
}

struct part *entry_latest(const struct entry *entry)
{
    return entry->result ? part_ref(entry->result)
                         : integration_result(&entry->integration, entry->finished_parts);
}

void entry_save(struct entry *entry)
{
    struct part *part = integration_result(&entry->integration, entry->finished_parts);
    entry->record = entry_progress(entry);
    entry->due_s = clock_monotonic_s() + (entry->is_kept ? save_every_s : guest_keep_s);
    if (entry->is_kept)
        store_put(entry->list->store, &entry->record, part);
    else
        entry->result = part_ref(part);
    part_unref(part);
}

static void end(struct entry *entry, const char *reason)
{
    entry->record.state = reason ? RECORD_INTERRUPTED : RECORD_DONE;
    g_strlcpy(entry->record.reason, reason ? reason : "", sizeof entry->record.reason);
    entry_save(entry);
    integration_clear(&entry->integration);
    if (entry->is_kept)
        g_clear_pointer(&entry->claim, claim_release);
}

static void on_end(void *entry, const struct error *err)
{
    end(entry, err ? err->text : NULL);
}

static void on_part(void *context)
{
    struct entry *entry = context;
    entry_save(entry);
    entry->finished_parts = entry->record.parts;
    entry->finished_s = entry->record.done_s;
}

void entry_stop(struct entry *entry, const char *reason)
{
    if (entry->record.state == RECORD_RUNNING)
        end(entry, reason);
}

void entry_delete(struct entry *entry)
{
    if (!entry->is_kept) {
        purge(entry);
        return;
    }
    entry_stop(entry, "it was deleted");
    entry->record.deleted_s = clock_utc_s();
    entry_save(entry);
}

static int64_t bytes_of(const struct record *record)
{
    int64_t parts = record->state == RECORD_RUNNING ? record->repeat : record->parts;
    return ROW_BYTES + parts * (ROW_BYTES + 3 * (int64_t)sizeof(float) * record->info.bins.count);
}

int64_t integration_list_bytes(const struct integration_list *list)
{
    int64_t bytes = 0;
    for (guint i = 0; i < list->entries->len; i++) {
        const struct entry *entry = list->entries->pdata[i];
        bytes += entry->is_kept ? bytes_of(&entry->record) : 0;
    }
    return bytes;
}

static bool may_evict(const struct entry *entry, bool only_deleted)
{
    const struct record *record = &entry->record;
    return entry->is_kept && (record->deleted_s > 0 ||
                              (!only_deleted && !*record->name && record->state != RECORD_RUNNING));
}

/* Deletes nothing unless that makes enough room. */
static bool make_room(struct integration_list *list, int64_t bytes, struct error *err)
{
    /* Some of the quota goes to SQLite's log and indexes. */
    double quota = (double)list->quota_bytes;
    int64_t room =
        (int64_t)(0.95 * quota - fmin(0.3 * quota, 2.2e6)) - integration_list_bytes(list);
    int places = MAX_KEPT;
    for (guint i = 0; i < list->entries->len; i++)
        places -= ((struct entry *)list->entries->pdata[i])->is_kept;
    g_autoptr(GPtrArray) evicted = g_ptr_array_new();
    for (int only_deleted = 1; only_deleted >= 0; only_deleted--) {
        for (guint i = 0; i < list->entries->len && (room < bytes || places < 1); i++) {
            struct entry *entry = list->entries->pdata[i];
            if (!may_evict(entry, only_deleted) || (!only_deleted && may_evict(entry, true)))
                continue;
            g_ptr_array_add(evicted, entry);
            room += bytes_of(&entry->record);
            places++;
        }
    }
    if (places < 1)
        return error_set(err, ERROR_LIMIT, "%d integrations are kept already; delete some",
                         MAX_KEPT);
    if (room < bytes)
        return error_set(err, ERROR_LIMIT,
                         "this needs %.3g MB on disk, and measurements_quota_mb leaves %.3g; "
                         "delete some integrations, or raise it",
                         (double)bytes / 1e6, (double)MAX(room, 0) / 1e6);
    for (guint i = 0; i < evicted->len; i++)
        purge(evicted->pdata[i]);
    return true;
}

static bool run(struct entry *entry, enum fft_stream fft_stream, uint32_t parts, struct error *err)
{
    entry->integration = (struct integration){.seconds = entry->record.seconds,
                                              .grace_s = entry->is_kept ? INFINITY : guest_grace_s,
                                              .holds_gain = entry->is_kept,
                                              .on_end = on_end,
                                              .context = entry,
                                              .more_parts = parts - 1,
                                              .on_part = on_part};
    return integration_start(&entry->integration, entry->list->dispatcher, fft_stream, err);
}

struct entry *integration_list_start(struct integration_list *list, const struct record *plan,
                                     enum fft_stream fft_stream, struct claim *claim,
                                     struct error *err)
{
    struct entry *entry = g_new(struct entry, 1);
    *entry = (struct entry){
        .list = list,
        .record = *plan,
        .is_kept = claim_is_owner(claim),
        .claim = claim,
    };
    bool ok = random_key_make(entry->record.key, err) && run(entry, fft_stream, plan->repeat, err);
    entry->record.info = (struct frame_info){.time_s = clock_utc_s(),
                                             .noise_bandwidth_hz = NAN,
                                             UNKNOWN_GAIN,
                                             .bins = entry->integration.bins};
    if (!ok || (entry->is_kept && !make_room(list, bytes_of(&entry->record), err))) {
        entry_free(entry);
        return NULL;
    }
    g_ptr_array_add(list->entries, entry);
    if (entry->is_kept)
        entry_save(entry);
    return entry;
}

struct entry *integration_list_find(const struct integration_list *list, const char *key)
{
    for (guint i = 0; i < list->entries->len; i++)
        if (g_str_equal(((struct entry *)list->entries->pdata[i])->record.key, key))
            return list->entries->pdata[i];
    return NULL;
}

static bool has_same_bins(const struct frame_info *info, const struct spectrum_params *params)
{
    struct bins bins = spectrum_params_bins(params);
    double rbw_hz = window_noise_bins(params->analysis.window) * bins.bin_hz;
    /* Before its first frame, a series has no RBW. */
    return bins.start_hz == info->bins.start_hz && bins.bin_hz == info->bins.bin_hz &&
           bins.count == info->bins.count && !(fabs(rbw_hz / info->noise_bandwidth_hz - 1) > 1e-6);
}

/* Only an open source tells the rate and the hops that it really has. */
static void try_resume(struct entry *entry)
{
    const struct record *record = &entry->record;
    const struct dispatcher *dispatcher = entry->list->dispatcher;
    double passed = round((clock_utc_s() - record->info.time_s) / record->seconds);
    double parts = record->repeat - fmax(record->parts, passed);
    if (parts < 1) {
        end(entry, "its time ran out while spectrumd or the radio was stopped");
        return;
    }
    if (dispatcher_status(dispatcher)->source.state != SOURCE_RUNNING)
        return;
    entry->is_resuming = false;
    entry->finished_parts = record->parts;
    entry->finished_s = record->done_s;
    const struct spectrum_params *own = dispatcher_params(dispatcher);
    enum fft_stream fft_stream = fft_stream_for_resolution(own, record->info.bins.bin_hz * 1.001);
    struct spectrum_params params = spectrum_params_for_stream(own, fft_stream);
    struct error err;
    if (!has_same_bins(&record->info, &params))
        end(entry, "spectrumd started again with other settings");
    else if (!run(entry, fft_stream, (uint32_t)parts, &err))
        end(entry, err.text);
}

static bool needs_saving(const struct entry *entry)
{
    double unsaved_s = entry_progress(entry).done_s - entry->record.done_s;
    return entry->is_kept && unsaved_s > 0 &&
           (entry->record.parts == 0 || unsaved_s >= save_every_s ||
            clock_monotonic_s() > entry->due_s);
}

void integration_list_tick(struct integration_list *list, int64_t quota_bytes)
{
    if (quota_bytes != list->quota_bytes)
        store_set_quota(list->store, quota_bytes);
    list->quota_bytes = quota_bytes;
    /* While the disk fails, the queue is left to finished parts. */
    bool can_write = store_get_status(list->store).error.code == ERROR_NONE;
    for (guint i = list->entries->len; i-- > 0;) {
        struct entry *entry = list->entries->pdata[i];
        const struct record *record = &entry->record;
        if (record->state == RECORD_RUNNING) {
            if (entry->is_resuming)
                try_resume(entry);
            else if (can_write && needs_saving(entry))
                entry_save(entry);
        } else if (entry->is_kept
                       ? record->deleted_s > 0 && clock_utc_s() > record->deleted_s + undo_s
                       : clock_monotonic_s() > entry->due_s) {
            purge(entry);
        }
    }
}

static bool is_running_series(const struct record *record)
{
    return record->state == RECORD_RUNNING && record->repeat > MAX(record->parts, 1);
}

bool integration_list_open(struct integration_list *list, struct dispatcher *dispatcher,
                           int64_t quota_bytes, struct error *err)
{
    g_autoptr(GArray) records = g_array_new(false, false, sizeof(struct record));
    *list = (struct integration_list){
        dispatcher, store_open(dispatcher_folder(dispatcher), quota_bytes, records, err),
        g_ptr_array_new_with_free_func(entry_free), quota_bytes};
    for (guint i = 0; i < records->len; i++) {
        struct entry entry = {list, g_array_index(records, struct record, i), .is_kept = true};
        entry.is_resuming = is_running_series(&entry.record);
        if (entry.record.state == RECORD_RUNNING && !entry.is_resuming) {
            entry.record.state = RECORD_INTERRUPTED;
            g_strlcpy(entry.record.reason, "spectrumd ended abruptly", sizeof entry.record.reason);
        }
        g_ptr_array_add(list->entries, g_memdup2(&entry, sizeof entry));
    }
    return list->store != NULL;
}

void integration_list_close(struct integration_list *list)
{
    for (guint i = 0; i < list->entries->len; i++) {
        struct entry *entry = list->entries->pdata[i];
        struct record record = entry_progress(entry);
        if (is_running_series(&record)) {
            entry_save(entry);
            integration_clear(&entry->integration);
            entry->is_resuming = false;
        } else {
            entry_stop(entry, "spectrumd was stopped");
        }
    }
    if (list->store)
        store_close(list->store);
}

void integration_list_destroy(struct integration_list *list)
{
    g_ptr_array_unref(list->entries);
    store_destroy(list->store);
}
