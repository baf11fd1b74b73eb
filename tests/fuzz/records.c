/* The records that a hub reads of a site, and the requests that a site reads of a hub. */
#include <string.h>
#include <zstd.h>

#include "features/events/event.h"
#include "features/history/replica/row_codec.h"
#include "features/history/store/quantize.h"
#include "features/replication/record_batch.h"
#include "fuzz.h"

/* Mutations would seldom get through a frame's checksum, so the input is what lies within. */
static GBytes *packed(const char *bytes, size_t size)
{
    size_t capacity = ZSTD_compressBound(size);
    void *frame = g_malloc(capacity);
    return g_bytes_new_take(frame, ZSTD_compress(frame, capacity, bytes, size, -5));
}

void fuzz_records(const struct input *input)
{
    struct error err = {0};
    enum record_kind kind;
    struct record_range range;
    if (succeeded(record_request_decode(input->bytes, input->size, &kind, &range, &err), &err))
        g_assert_true(kind < RECORD_KINDS && range.from >= 0 && range.from <= range.to);

    g_autoptr(GBytes) payload = g_bytes_new(input->bytes, input->size);
    struct record_batch batch;
    if (!succeeded(record_batch_decode(payload, &batch, &err), &err))
        return;
    g_autoptr(GBytes) body = batch.body;
    g_assert_true(batch.range.from >= 0 && batch.range.to <= batch.head);
    cJSON_Delete(record_list_unpack(body, &err));
    g_clear_pointer(&(GPtrArray *){row_codec_decode(body, &err)}, g_ptr_array_unref);

    g_autoptr(GBytes) frame = packed(g_bytes_get_data(body, NULL), g_bytes_get_size(body));
    g_autoptr(cJSON) list = record_list_unpack(frame, &err);
    const cJSON *item;
    cJSON_ArrayForEach(item, list)
    {
        g_autofree struct event_record *record = event_record_from_json(item, &err);
        if (!succeeded(record, &err))
            continue;
        cJSON_Delete(event_record_to_json(record, EVENT_VIEW_ALL));
        g_assert_true(record->id < EVENT_ID_LIMIT && record->event.duration_s >= 0);
    }
}

static GVariant *take_blob(struct input *rest, size_t size)
{
    size = MIN(size, rest->size);
    g_autoptr(GBytes) frame = packed(rest->bytes, size);
    *rest = (struct input){rest->bytes + size, .size = rest->size - size};
    return g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, frame, true);
}

/* Five doubles, a byte each for the bins, the rows and the basis, and the blobs of one strip. */
void fuzz_rows(const struct input *input)
{
    double grid[5];
    if (input->size < sizeof grid + 3)
        return;
    memcpy(grid, input->bytes, sizeof grid);
    const guchar *counts = (const guchar *)input->bytes + sizeof grid;
    size_t bins = counts[0], rows = counts[1], trace_bytes = 1 + 2 * (bins + rows + bins * rows);
    struct input rest = {(const char *)counts + 3, .size = input->size - sizeof grid - 3};
    GVariant *times = take_blob(&rest, rows * sizeof(struct row_time)), *traces[3];
    for (int i = 0; i < 3; i++)
        traces[i] = take_blob(&rest, i < 2 ? trace_bytes : SIZE_MAX);
    GVariant *strip = g_variant_new_tuple(traces, 3);
    GVariant *element =
        g_variant_new("(ddudddy@ay@a(ayayay))", grid[0], grid[1], (guint32)bins, grid[2], grid[3],
                      grid[4], counts[2], times, g_variant_new_array(NULL, &strip, 1));
    g_autoptr(GVariant) all = g_variant_ref_sink(g_variant_new_array(NULL, &element, 1));
    g_autoptr(GBytes) bytes = g_variant_get_data_as_bytes(all);
    struct error err = {0};
    g_autoptr(GPtrArray) decoded = row_codec_decode(bytes, &err);
    if (!succeeded(decoded, &err))
        return;
    for (guint i = 0; i < decoded->len; i++) {
        const struct history_row *row = decoded->pdata[i];
        g_assert_true(row->time.observed_s > 0 && row->time.duration_s <= HISTORY_MAX_ROW_S);
        for (size_t bin = 0; bin < bins; bin++)
            g_assert_true(MAX(row->mean[bin], row->peak[bin]) < QUANTIZE_LEVELS);
    }
    g_bytes_unref(row_codec_encode(decoded));
}
