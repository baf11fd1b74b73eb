/* SigMF of one channel: its two parts side by side, or in an archive. core:dataset,
 * core:header_bytes and core:trailing_bytes are honoured, and SDRangel's extensions. */
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/quantity.h"
#include "source/file/file_format.h"

enum {
    MAX_META_BYTES = 64 << 20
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
    if (strchr(name, ':') || !encoding_parse(name, &file->encoding))
        return error_set(err, ERROR_INVALID,
                         "core:datatype \"%.40s\" is none of SigMF's, such as cu8, ci16_le or "
                         "cf32_le",
                         text);
    /* SDRangel keeps 24 bits in 32. */
    uint64_t bits = 0;
    if (!read_count(global, "sdrangel:rx_bits", &bits, err))
        return false;
    if (bits == 24 && file->encoding.bits == 32 && file->encoding.kind == 'i')
        file->encoding.bits = 24;
    return true;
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

static bool read_captures(const cJSON *captures, struct file_format *file, struct error *err)
{
    for (const cJSON *capture = captures ? captures->child : NULL; capture;
         capture = capture->next) {
        double frequency_hz = NAN, rate_hz = NAN;
        if (!read_hz(capture, "core:frequency", &frequency_hz, err) ||
            !read_hz(capture, "sdrangel:sample_rate", &rate_hz, err))
            return false;
        if (rate_hz > 0 && capture == captures->child)
            file->sample_rate_hz = rate_hz;
        else if (rate_hz > 0 && rate_hz != file->sample_rate_hz)
            return error_set(err, ERROR_INVALID,
                             "its captures differ in sdrangel:sample_rate; split it");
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
static bool locate_samples(const cJSON *global, const cJSON *captures, struct file_format *file,
                           struct error *err)
{
    uint64_t trailing_bytes = 0;
    uint64_t next_sample = 0;
    if (!read_count(global, "core:trailing_bytes", &trailing_bytes, err) ||
        !read_count(global, "core:offset", &next_sample, err))
        return false;
    if (trailing_bytes > 0 && !file_input_measure(file->input, err))
        return false;
    struct extent rest = {0, file->input->size - MIN(trailing_bytes, file->input->size)};
    size_t sample_bytes = (size_t)file->encoding.width * (file->encoding.is_real ? 1 : 2);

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
        struct extent samples = take(&rest, (start - next_sample) * sample_bytes);
        file_format_add_extent(file, samples.offset, samples.bytes);
        take(&rest, header_bytes);
        next_sample = start;
    }
    file_format_add_extent(file, rest.offset, rest.bytes);
    return true;
}

static cJSON *load_meta(struct file_input *input, struct error *err)
{
    g_autoptr(GString) text = file_input_read_all(input, MAX_META_BYTES, err);
    g_autoptr(cJSON) meta = text ? json_parse(text->str, text->len, err) : NULL;
    if (!meta)
        error_set(err, ERROR_INVALID, "bad SigMF metadata: %s", err->text);
    else if (!cJSON_IsObject(field(meta, "global")))
        error_set(err, ERROR_INVALID, "the SigMF metadata has no \"global\" object");
    else if (field(meta, "captures") && !cJSON_IsArray(field(meta, "captures")))
        error_set(err, ERROR_INVALID, "\"captures\" must be an array");
    else
        return g_steal_pointer(&meta);
    return NULL;
}

/* Swaps the last four letters for "meta" or "data", in the letter case that they had. */
static char *sibling_path(const char *path, const char *part)
{
    char *sibling = g_strdup(path);
    char *tail = sibling + strlen(sibling) - strlen(part);
    for (size_t i = 0; part[i]; i++)
        tail[i] = g_ascii_isupper(tail[i]) ? g_ascii_toupper(part[i]) : part[i];
    return sibling;
}

/* Puts the samples' input in the place of the metadata's. */
static bool open_dataset(struct file_format *file, const cJSON *global, struct error *err)
{
    /* The specification allows only a file's name, so metadata cannot point elsewhere. */
    const char *dataset = cJSON_GetStringValue(field(global, "core:dataset"));
    g_autofree char *name = g_path_get_basename(dataset ? dataset : "");
    g_autofree char *folder = g_path_get_dirname(file->input->name);
    g_autofree char *path =
        dataset ? g_build_filename(folder, name, NULL) : sibling_path(file->input->name, "data");
    struct file_input *data = file_input_open_sibling(file->input, path, err);
    if (!data)
        return error_set(err, ERROR_INVALID, "its samples, %s: %s", path, err->text);
    file_input_close(file->input);
    file->input = data;
    return true;
}

bool sigmf_read_header(struct file_format *file, struct error *err)
{
    bool is_meta = name_ends_with(file->input->name, ".sigmf-meta");
    if (!is_meta && !name_ends_with(file->input->name, ".sigmf-data"))
        return true;
    g_autofree char *meta_path = sibling_path(file->input->name, "meta");
    struct file_input *sibling =
        is_meta ? NULL : file_input_open_sibling(file->input, meta_path, err);
    if (!is_meta && !sibling) /* without its metadata it is a raw file, which flags can describe */
        return err->code == ERROR_NOT_FOUND ||
               error_set(err, ERROR_INVALID, "%s: %s", meta_path, err->text);
    g_autoptr(cJSON) meta = load_meta(is_meta ? file->input : sibling, err);
    file_input_close(sibling);

    const cJSON *global = field(meta, "global"), *captures = field(meta, "captures");
    file->container = "SigMF";
    return meta && (!is_meta || open_dataset(file, global, err)) &&
           read_datatype(global, file, err) && check_channels(global, err) &&
           read_hz(global, "core:sample_rate", &file->sample_rate_hz, err) &&
           read_captures(captures, file, err) && locate_samples(global, captures, file, err);
}
