#include "features/history/store/writer.h"

#include <math.h>

#include "base/log.h"
#include "base/timestamp.h"
#include "features/history/store/quota.h"
#include "features/history/store/rollup.h"
#include "features/history/store/runs.h"
#include "storage/batch_writer.h"

enum {
    /* What waits for a failed disk: two minutes of 4096 bins, and some seconds of any grid. */
    MAX_PENDING_BYTES = 3 << 20,
    MIN_PENDING_ROWS = 12,
};

struct history_writer {
    struct batch_writer *batches;
    int64_t now_s; /* the start of the newest row; the writer's thread */
};

static void summarize(struct database *db, void *summary)
{
    *(struct history_summary *)summary = summary_read(db);
}

/* Long maintenance is spread over several transactions, so that new rows never wait for it. */
static bool write_rows(void *context, struct database *db, const struct batch *batch)
{
    struct history_writer *writer = context;
    GPtrArray *rows = batch->items;
    if (rows->len > 0)
        writer->now_s = ((struct history_row *)rows->pdata[rows->len - 1])->time.start_s;
    struct history_summary *summary = batch->summary;
    double hidden_until_s = runs_add_rows(db, rows);
    if (!isnan(hidden_until_s) && isnan(summary->hidden_until_s))
        log_warning("the history already has rows up to %s, so the clock is or was wrong; new rows "
                    "are kept apart until then",
                    timestamp_format(hidden_until_s).text);
    if (rows->len == 0)
        hidden_until_s = summary->hidden_until_s;
    bool has_more = rollup_finished_tiles(db, writer->now_s);
    has_more |= quota_enforce(db, batch->quota_bytes, writer->now_s);
    summarize(db, summary);
    summary->hidden_until_s = hidden_until_s;
    return has_more;
}

struct history_writer *history_writer_create(const char *folder, int64_t quota_bytes,
                                             struct error *err)
{
    struct history_writer *writer = g_new0(struct history_writer, 1);
    struct batch_writer_config config = {.schema = &history_schema,
                                         .folder = folder,
                                         .quota_bytes = quota_bytes,
                                         .queue = {.capacity = MAX_PENDING_BYTES,
                                                   .overflow = QUEUE_DROP_OLDEST,
                                                   .free_item = history_row_unref,
                                                   .item_size = history_row_bytes,
                                                   .min_items = MIN_PENDING_ROWS},
                                         .full_batch = MAX_PENDING_BYTES / 2,
                                         .copy_item = history_row_ref,
                                         .summary_bytes = sizeof(struct history_summary),
                                         .summarize = summarize,
                                         .write = write_rows,
                                         .context = writer};
    writer->batches = batch_writer_create(&config, err);
    if (!writer->batches)
        g_clear_pointer(&writer, g_free);
    return writer;
}

void history_writer_destroy(struct history_writer *writer)
{
    if (writer)
        batch_writer_destroy(writer->batches);
    g_free(writer);
}

void history_writer_add(struct history_writer *writer, struct history_row *row, double age_s)
{
    batch_writer_add(writer->batches, row, HISTORY_WRITER_BATCH_S - age_s);
}

void history_writer_set_quota(struct history_writer *writer, int64_t quota_bytes)
{
    batch_writer_set_quota(writer->batches, quota_bytes);
}

void history_writer_wake(struct history_writer *writer)
{
    batch_writer_wake(writer->batches);
}

GPtrArray *history_writer_recent(struct history_writer *writer)
{
    return batch_writer_pending(writer->batches);
}

struct history_writer_status history_writer_status(struct history_writer *writer)
{
    g_autoptr(GPtrArray) recent = history_writer_recent(writer);
    struct history_summary summary;
    struct batch_writer_status status = batch_writer_get_status(writer->batches, &summary);
    summary_add_rows(&summary, recent);
    return (struct history_writer_status){status.error, summary, status.written, status.dropped};
}
