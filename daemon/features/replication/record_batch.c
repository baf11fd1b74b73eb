#include "features/replication/record_batch.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <zstd.h>

enum {
    MAX_LINE_BYTES = 200
};

const char *const record_kind_names[] = {"events", "emitters", "history", NULL};

static bool read_position(const cJSON *object, const char *key, int64_t *position)
{
    double value = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(object, key));
    bool ok = value >= 0 && value < 0x1p53 && value == floor(value);
    *position = ok ? (int64_t)value : 0;
    return ok;
}

static bool read_range(const cJSON *object, struct record_range *range, struct error *err)
{
    return (read_position(object, "from", &range->from) &&
            read_position(object, "to", &range->to) && range->from <= range->to) ||
           error_set(err, ERROR_INVALID, "from and to must be whole numbers, in that order");
}

GBytes *record_batch_encode(const struct record_batch *batch)
{
    GString *payload = g_string_new(NULL);
    g_string_printf(payload,
                    "{\"from\":%" PRId64 ",\"to\":%" PRId64 ",\"head\":%" PRId64
                    ",\"first\":%s,\"file\":%" PRId64 "}\n",
                    batch->range.from, batch->range.to, batch->head,
                    batch->is_first ? "true" : "false", batch->file);
    if (batch->body && g_bytes_get_size(batch->body) > 0)
        g_string_append_len(payload, g_bytes_get_data(batch->body, NULL),
                            (gssize)g_bytes_get_size(batch->body));
    return g_string_free_to_bytes(payload);
}

bool record_batch_decode(GBytes *payload, struct record_batch *batch, struct error *err)
{
    size_t size;
    const char *bytes = g_bytes_get_data(payload, &size);
    const char *end = size ? memchr(bytes, '\n', MIN(size, MAX_LINE_BYTES)) : NULL;
    *batch = (struct record_batch){0};
    if (!end)
        return error_set(err, ERROR_INVALID, "a batch must begin with a line of JSON");
    size_t line_bytes = (size_t)(end + 1 - bytes);
    g_autoptr(cJSON) line = json_parse(bytes, line_bytes, err);
    if (!line || !read_range(line, &batch->range, err))
        return false;
    if (!read_position(line, "head", &batch->head) || batch->head < batch->range.to)
        return error_set(err, ERROR_INVALID, "head must be a whole number, and not below to");
    read_position(line, "file", &batch->file);
    batch->is_first = cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(line, "first"));
    batch->body = g_bytes_new(end + 1, size - line_bytes); /* a copy is aligned */
    return true;
}

GBytes *record_list_pack(const cJSON *array)
{
    if (!array->child)
        return NULL;
    char *text = cJSON_PrintUnformatted(array);
    size_t bytes = strlen(text), capacity = ZSTD_compressBound(bytes);
    void *packed = g_malloc(capacity);
    size_t used = ZSTD_compress(packed, capacity, text, bytes, ZSTD_CLEVEL_DEFAULT);
    cJSON_free(text);
    if (ZSTD_isError(used))
        g_error("zstd: %s", ZSTD_getErrorName(used));
    return g_bytes_new_take(packed, used);
}

cJSON *record_list_unpack(GBytes *body, struct error *err)
{
    size_t size = 0;
    const void *packed = body ? g_bytes_get_data(body, &size) : NULL;
    if (size == 0)
        return cJSON_CreateArray();
    size_t capacity = MIN(ZSTD_getFrameContentSize(packed, size), RECORD_BATCH_MAX_BYTES);
    g_autofree char *text = g_malloc(capacity + 1);
    size_t bytes = ZSTD_decompress(text, capacity, packed, size);
    g_autoptr(cJSON) array = ZSTD_isError(bytes) ? NULL : json_parse(text, bytes, err);
    if (cJSON_IsArray(array))
        return g_steal_pointer(&array);
    error_set(err, ERROR_INVALID,
              "a batch must hold a JSON array of at most 1 MiB, packed by zstd");
    return NULL;
}

char *record_request_encode(enum record_kind kind, struct record_range range)
{
    return g_strdup_printf("{\"kind\":\"%s\",\"from\":%" PRId64 ",\"to\":%" PRId64 "}",
                           record_kind_names[kind], range.from, range.to);
}

bool record_request_decode(const char *payload, size_t size, enum record_kind *kind,
                           struct record_range *range, struct error *err)
{
    g_autoptr(cJSON) json = json_parse(payload, size, err);
    if (!json || !read_range(json, range, err))
        return false;
    const cJSON *name = cJSON_GetObjectItemCaseSensitive(json, "kind");
    int index = 0;
    bool ok = name ? json_read_choice(name, record_kind_names, &index, err)
                   : error_set(err, ERROR_INVALID, "a request needs a kind");
    *kind = index;
    return ok;
}
