#include "source/file/sigmf_meta.h"

#include <math.h>
#include <sndfile.h>

#include "base/json.h"
#include "base/quantity.h"

static const struct {
    const char *name;
    struct encoding encoding;
} datatypes[] = {
    {"cu8", {IQ_CU8, 2, 0, false}},
    {"cu8_le", {IQ_CU8, 2, 0, false}},
    {"ci8", {IQ_CS8, 2, 0, false}},
    {"ci8_le", {IQ_CS8, 2, 0, false}},
    {"ci16_le", {IQ_CS16, 4, 0, false}},
    {"ci16_be", {IQ_CS16, 4, SF_FORMAT_PCM_16 | SF_ENDIAN_BIG, false}},
    {"ci32_le", {IQ_CF32, 8, SF_FORMAT_PCM_32 | SF_ENDIAN_LITTLE, false}},
    {"ci32_be", {IQ_CF32, 8, SF_FORMAT_PCM_32 | SF_ENDIAN_BIG, false}},
    {"cf32_le", {IQ_CF32, 8, 0, false}},
    {"cf32_be", {IQ_CF32, 8, SF_FORMAT_FLOAT | SF_ENDIAN_BIG, false}},
    {"cf64_le", {IQ_CF32, 16, SF_FORMAT_DOUBLE | SF_ENDIAN_LITTLE, false}},
    {"cf64_be", {IQ_CF32, 16, SF_FORMAT_DOUBLE | SF_ENDIAN_BIG, false}},
};

/* In any letter case; null counts as absent. */
static const cJSON *field(const cJSON *object, const char *key)
{
    const cJSON *item = cJSON_GetObjectItem(object, key);
    return cJSON_IsNull(item) ? NULL : item;
}

/* Leaves `hz` alone if the field is absent. */
static bool read_hz(const cJSON *object, const char *key, double *hz, struct error *err)
{
    const cJSON *item = field(object, key);
    return !item || json_read_hz(item, hz, err);
}

/* Leaves `count` alone if the field is absent. */
static bool read_count(const cJSON *object, const char *key, uint64_t *count, struct error *err)
{
    const cJSON *item = field(object, key);
    if (!item)
        return true;
    double value = cJSON_GetNumberValue(item);
    if (cJSON_IsString(item) && !quantity_parse_number(item->valuestring, NULL, &value, err))
        value = NAN;
    if (!(value >= 0 && value <= 0x1p53 && value == floor(value)))
        return error_set(err, ERROR_INVALID, "%s must be a whole number, 0 or more", key);
    *count = (uint64_t)value;
    return true;
}

static bool read_datatype(const cJSON *global, struct file_format *file, struct error *err)
{
    const char *text = cJSON_GetStringValue(field(global, "core:datatype"));
    if (!text)
        return error_set(err, ERROR_INVALID, "the metadata has no core:datatype");
    g_autofree char *name = g_strstrip(g_ascii_strdown(text, -1));
    for (size_t i = 0; i < G_N_ELEMENTS(datatypes); i++) {
        if (g_str_equal(name, datatypes[i].name)) {
            file->encoding = datatypes[i].encoding;
            return true;
        }
    }
    return error_set(err, ERROR_INVALID,
                     "core:datatype \"%.40s\" is not supported; it must be complex: cu8, ci8, or "
                     "ci16, ci32, cf32 or cf64 with _le or _be",
                     text);
}

static bool check_channels(const cJSON *global, struct error *err)
{
    uint64_t channels = 1;
    if (!read_count(global, "core:num_channels", &channels, err))
        return false;
    return channels == 1 || error_set(err, ERROR_INVALID,
                                      "core:num_channels is %" G_GUINT64_FORMAT
                                      "; only recordings of one channel are supported",
                                      channels);
}

static bool read_frequency(const cJSON *captures, struct file_format *file, struct error *err)
{
    for (const cJSON *capture = captures ? captures->child : NULL; capture;
         capture = capture->next) {
        double frequency_hz = NAN;
        if (!read_hz(capture, "core:frequency", &frequency_hz, err))
            return false;
        if (isnan(file->frequency_hz))
            file->frequency_hz = frequency_hz;
        else if (fabs(frequency_hz - file->frequency_hz) >= 1)
            file->frequency_varies = true;
    }
    return true;
}

/* Takes up to `bytes` from the front of `rest`, so that a truncated file gives what it has. */
static struct extent take(struct extent *rest, uint64_t bytes)
{
    struct extent taken = {rest->offset, MIN(bytes, rest->bytes)};
    rest->offset += taken.bytes;
    rest->bytes -= taken.bytes;
    return taken;
}

/* The samples are what lies between the captures' headers. */
static bool locate_samples(const cJSON *global, const cJSON *captures, struct extent rest,
                           struct file_format *file, struct error *err)
{
    uint64_t trailing_bytes = 0;
    uint64_t next_sample = 0;
    if (!read_count(global, "core:trailing_bytes", &trailing_bytes, err) ||
        !read_count(global, "core:offset", &next_sample, err))
        return false;
    rest.bytes -= MIN(trailing_bytes, rest.bytes);

    for (const cJSON *capture = captures ? captures->child : NULL; capture;
         capture = capture->next) {
        uint64_t header_bytes = 0;
        uint64_t start = 0;
        if (!read_count(capture, "core:header_bytes", &header_bytes, err) ||
            !read_count(capture, "core:sample_start", &start, err))
            return false;
        /* Some writers count from the file's start in spite of core:offset. */
        if (capture == captures->child)
            next_sample = MIN(next_sample, start);
        if (header_bytes == 0)
            continue;
        if (start < next_sample)
            return error_set(err, ERROR_INVALID, "captures must be sorted by core:sample_start");
        struct extent samples = take(&rest, (start - next_sample) * file->encoding.stored_bytes);
        file_format_add_extent(file, samples.offset, samples.bytes);
        take(&rest, header_bytes);
        next_sample = start;
    }
    file_format_add_extent(file, rest.offset, rest.bytes);
    return true;
}

cJSON *sigmf_meta_parse(const char *text, size_t bytes, struct error *err)
{
    cJSON *meta = json_parse(text, bytes, err);
    if (!meta) {
        error_set(err, ERROR_INVALID, "bad SigMF metadata: %s", err->text);
    } else if (!cJSON_IsObject(field(meta, "global"))) {
        error_set(err, ERROR_INVALID, "the SigMF metadata has no \"global\" object");
        g_clear_pointer(&meta, cJSON_Delete);
    }
    return meta;
}

const char *sigmf_meta_dataset(const cJSON *meta)
{
    return cJSON_GetStringValue(field(field(meta, "global"), "core:dataset"));
}

bool sigmf_meta_apply(const cJSON *meta, struct extent dataset, struct file_format *file,
                      struct error *err)
{
    const cJSON *global = field(meta, "global");
    const cJSON *captures = field(meta, "captures");
    if (captures && !cJSON_IsArray(captures))
        return error_set(err, ERROR_INVALID, "\"captures\" must be an array");
    return read_datatype(global, file, err) && check_channels(global, err) &&
           read_hz(global, "core:sample_rate", &file->sample_rate_hz, err) &&
           read_frequency(captures, file, err) &&
           locate_samples(global, captures, dataset, file, err);
}
