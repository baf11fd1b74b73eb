#include "features/sites/protocol.h"

#include <string.h>

#include "features/sites/levels.h"

enum {
    VERSION = 1,
    MAX_HEAD_BYTES = 2048,
};

static const char *const verdict_names[] = {"unjudged", "good", "too_high", "too_low", NULL};
static const double max_count = 9e15; /* what JSON's numbers hold exactly */
static const double year_2200_s = 7.3e9;

static const cJSON *member(const cJSON *json, const char *key)
{
    return cJSON_IsObject(json) ? cJSON_GetObjectItemCaseSensitive(json, key) : NULL;
}

/* NAN if it is absent or out of range. */
static double number_within(const cJSON *json, const char *key, double low, double high)
{
    double value = cJSON_GetNumberValue(member(json, key));
    return value >= low && value <= high ? value : NAN;
}

static uint64_t count_within(const cJSON *json, const char *key, double low, double high)
{
    double value = number_within(json, key, low, high);
    return isnan(value) ? 0 : (uint64_t)value;
}

/* -1 if it is none of them. `count` may lie past a NULL that ends them. */
static int choice(const cJSON *json, const char *key, const char *const *names, int count)
{
    const char *text = cJSON_GetStringValue(member(json, key));
    for (int i = 0; text && i < count && names[i]; i++)
        if (g_str_equal(text, names[i]))
            return i;
    return -1;
}

static void add_text(cJSON *json, const char *key, const char *text)
{
    cJSON_AddItemToObject(json, key, *text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

void site_copy_text(char *to, size_t size, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    size_t used = 0;
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_unichar_iscntrl(g_utf8_get_char(at)) ? ' ' : g_utf8_get_char(at);
        if (used + (size_t)g_unichar_to_utf8(letter, NULL) >= size)
            break;
        used += (size_t)g_unichar_to_utf8(letter, to + used);
    }
    to[used] = '\0';
}

bool site_url_is_valid(const char *url)
{
    if (strlen(url) >= SITE_MAX_URL_BYTES ||
        !g_regex_match_simple("\\Ahttps?://[][\\w.~:/?#!$&()*+,;=%-]+\\z", url,
                              G_REGEX_RAW | G_REGEX_CASELESS, 0) ||
        !g_str_is_ascii(url))
        return false;
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    return uri && g_uri_get_host(uri) && *g_uri_get_host(uri);
}

static cJSON *layout_to_json(const struct remote_layout *layout)
{
    const struct spectrum_params *params = &layout->params;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "frequency_hz", params->tuning.frequency_hz);
    cJSON_AddNumberToObject(json, "sample_rate_hz", params->tuning.sample_rate_hz);
    cJSON_AddNumberToObject(json, "fft_size", params->analysis.fft_size);
    cJSON_AddStringToObject(json, "window", window_names[params->analysis.window]);
    cJSON_AddNumberToObject(json, "overlap", params->analysis.overlap);
    cJSON_AddBoolToObject(json, "remove_dc", params->analysis.remove_dc);
    cJSON_AddNumberToObject(json, "fps", params->fps);
    if (!params->is_sweeping)
        return json;
    cJSON *sweep = cJSON_AddObjectToObject(json, "sweep");
    cJSON_AddNumberToObject(sweep, "start_hz", layout->sweep.start_hz);
    cJSON_AddNumberToObject(sweep, "stop_hz", layout->sweep.stop_hz);
    cJSON_AddNumberToObject(sweep, "bins", params->hops.bins.count);
    cJSON_AddNumberToObject(sweep, "hops", params->hops.count);
    cJSON_AddNumberToObject(sweep, "ffts_per_hop", (double)params->ffts_per_hop);
    return json;
}

static bool read_sweep(const cJSON *json, struct remote_layout *layout)
{
    struct spectrum_params *params = &layout->params;
    double bin_hz = params->tuning.sample_rate_hz / params->analysis.fft_size;
    layout->sweep = (struct sweep_span){number_within(json, "start_hz", -1e12, 1e12),
                                        number_within(json, "stop_hz", -1e12, 1e12), bin_hz};
    uint32_t bins = (uint32_t)count_within(json, "bins", 1, SITE_MAX_BINS);
    params->is_sweeping = true;
    params->ffts_per_hop = count_within(json, "ffts_per_hop", 1, UINT32_MAX);
    params->hops = (struct hops){{layout->sweep.start_hz, bin_hz, bins},
                                 (uint32_t)count_within(json, "hops", 1, bins),
                                 (params->ffts_per_hop - 1) * analysis_hop(&params->analysis) +
                                     params->analysis.fft_size};
    double span_hz = layout->sweep.stop_hz - layout->sweep.start_hz;
    return params->ffts_per_hop && params->hops.count && span_hz > 0 &&
           fabs(span_hz - bins * bin_hz) <= 2 * bin_hz;
}

static bool read_layout(const cJSON *json, struct remote_layout *layout)
{
    int window = choice(json, "window", window_names, INT_MAX);
    *layout = (struct remote_layout){
        .params = {.tuning = {.format = IQ_CU8,
                              .frequency_hz = number_within(json, "frequency_hz", -1e12, 1e12),
                              .sample_rate_hz = number_within(json, "sample_rate_hz", 1, 1e10),
                              UNKNOWN_GAIN},
                   .analysis = {.fft_size = (uint32_t)count_within(json, "fft_size", FFT_SIZE_MIN,
                                                                   SITE_MAX_BINS),
                                .window = (enum window_kind)MAX(window, 0),
                                .overlap = number_within(json, "overlap", 0, 0.9375),
                                .remove_dc = cJSON_IsTrue(member(json, "remove_dc"))},
                   .fps = number_within(json, "fps", 1e-4, SITE_MAX_FPS)}};
    const struct spectrum_params *params = &layout->params;
    if (window < 0 || params->analysis.fft_size == 0 ||
        isnan(params->tuning.frequency_hz + params->tuning.sample_rate_hz +
              params->analysis.overlap + params->fps))
        return false;
    return !cJSON_IsObject(member(json, "sweep")) || read_sweep(member(json, "sweep"), layout);
}

cJSON *site_position_to_json(struct site_position position)
{
    if (isnan(position.latitude))
        return cJSON_CreateNull();
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "latitude", position.latitude);
    cJSON_AddNumberToObject(json, "longitude", position.longitude);
    return json;
}

cJSON *site_description_to_json(const struct site_description *description)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "version", VERSION);
    cJSON_AddStringToObject(json, "state", source_state_names[description->state]);
    add_text(json, "error", description->error);
    add_text(json, "name", description->name);
    cJSON_AddItemToObject(json, "position", site_position_to_json(description->position));
    add_text(json, "url", description->url);
    add_text(json, "device", description->device);
    cJSON_AddBoolToObject(json, "radio", description->is_radio);
    cJSON_AddBoolToObject(json, "synthetic", description->is_synthetic);
    cJSON_AddItemToObject(json, "tuning",
                          description->has_layout ? layout_to_json(&description->layout)
                                                  : cJSON_CreateNull());
    return json;
}

static const char *text_in(const cJSON *json, const char *key)
{
    return cJSON_GetStringValue(member(json, key));
}

bool site_description_from_json(const cJSON *json, struct site_description *description,
                                struct error *err)
{
    int state = choice(json, "state", source_state_names, SOURCE_ARCHIVE);
    if (cJSON_GetNumberValue(member(json, "version")) != VERSION || state < 0)
        return error_set(err, ERROR_INVALID, "its description is not of version %d", VERSION);
    const cJSON *position = member(json, "position");
    *description =
        (struct site_description){.state = (enum source_state)state,
                                  .position = {number_within(position, "latitude", -90, 90),
                                               number_within(position, "longitude", -180, 180)},
                                  .is_radio = cJSON_IsTrue(member(json, "radio")),
                                  .is_synthetic = cJSON_IsTrue(member(json, "synthetic"))};
    if (isnan(description->position.latitude + description->position.longitude))
        description->position = (struct site_position){NAN, NAN};
    site_copy_text(description->error, sizeof description->error, text_in(json, "error"));
    site_copy_text(description->name, sizeof description->name, text_in(json, "name"));
    site_copy_text(description->device, sizeof description->device, text_in(json, "device"));
    const char *url = text_in(json, "url");
    if (url && site_url_is_valid(url))
        g_strlcpy(description->url, url, sizeof description->url);
    description->has_layout = read_layout(member(json, "tuning"), &description->layout);
    return true;
}

bool site_description_read(const void *payload, size_t size, struct site_description *description,
                           struct error *err)
{
    g_autoptr(cJSON) json = json_parse(payload, size, err);
    return json ? site_description_from_json(json, description, err)
                : error_set(err, ERROR_INVALID, "its description is not JSON");
}

/* Few digits, since each frame pays for them. */
static void add_rounded(cJSON *json, const char *key, double value, double per_unit)
{
    cJSON_AddNumberToObject(json, key, round(value * per_unit) / per_unit);
}

static void add_info(cJSON *json, const struct frame_info *info)
{
    add_rounded(json, "time", info->time_s, 1e5);
    add_rounded(json, "duration_s", info->duration_s, 1e9);
    cJSON_AddNumberToObject(json, "first_sample", (double)info->first_sample);
    cJSON_AddNumberToObject(json, "ffts", (double)info->ffts);
    add_rounded(json, "noise_bins", info->noise_bandwidth_hz / info->bins.bin_hz, 1e6);
    add_rounded(json, "gain_db", info->gain_db, 1e6);
    add_rounded(json, "calibration_db", info->calibration_db, 1e6);
    cJSON_AddNumberToObject(json, "flags", info->flags);
    cJSON *holes = info->holes.count ? cJSON_AddArrayToObject(json, "holes_hz") : NULL;
    for (uint32_t i = 0; i < info->holes.count; i++) {
        struct frequency_range hole = info->holes.ranges[i];
        cJSON_AddItemToArray(holes,
                             cJSON_CreateDoubleArray((double[]){hole.start_hz, hole.stop_hz}, 2));
    }
}

static GBytes *write_with_step(const struct site_frame_head *head, const struct frame *frame,
                               double step_db)
{
    g_autoptr(cJSON) json = cJSON_CreateObject();
    add_rounded(json, "sent", head->sent_s, 1e3);
    cJSON_AddNumberToObject(json, "sequence", head->sequence);
    cJSON_AddNumberToObject(json, "generation", (double)head->layout.params.tuning.generation);
    cJSON_AddItemToObject(json, "tuning", layout_to_json(&head->layout));
    add_info(json, &frame->info);
    cJSON_AddNumberToObject(json, "step_db", step_db);
    cJSON_AddBoolToObject(json, "agc", head->levels.is_agc);
    add_rounded(json, "headroom_db", head->levels.headroom_db, 10);
    cJSON_AddStringToObject(json, "gain_verdict", verdict_names[head->levels.verdict]);
    cJSON_AddNumberToObject(json, "samples_dropped", (double)head->samples_dropped);
    char *text = cJSON_PrintUnformatted(json);
    GByteArray *payload = g_byte_array_new();
    g_byte_array_append(payload, (const uint8_t *)text, (guint)strlen(text) + 1);
    cJSON_free(text);
    levels_pack(frame, step_db, payload);
    return g_byte_array_free_to_bytes(payload);
}

GBytes *site_frame_write(const struct site_frame_head *head, const struct frame *frame,
                         size_t wanted_bytes)
{
    bool may_fit = frame->info.bins.count / 2 < wanted_bytes;
    g_autoptr(GBytes) fine = may_fit ? write_with_step(head, frame, LEVELS_FINE_STEP_DB) : NULL;
    return fine && g_bytes_get_size(fine) <= wanted_bytes
               ? g_steal_pointer(&fine)
               : write_with_step(head, frame, LEVELS_COARSE_STEP_DB);
}

static bool read_holes(const cJSON *list, struct frame_info *info)
{
    const struct bins *bins = &info->bins;
    for (const cJSON *hole = cJSON_IsArray(list) ? list->child : NULL; hole; hole = hole->next) {
        struct frequency_range range = {cJSON_GetNumberValue(cJSON_GetArrayItem(hole, 0)),
                                        cJSON_GetNumberValue(cJSON_GetArrayItem(hole, 1))};
        if (!(range.start_hz >= bins->start_hz - bins->bin_hz && range.start_hz < range.stop_hz &&
              range.stop_hz <= bins->start_hz + bins->count * bins->bin_hz))
            return false;
        holes_add(&info->holes, range);
    }
    return true;
}

static bool read_info(const cJSON *json, const struct spectrum_params *params,
                      struct frame_info *info)
{
    const double max_duration_s = 86400;
    struct bins bins = spectrum_params_bins(params);
    *info = (struct frame_info){
        .first_sample = count_within(json, "first_sample", 0, max_count),
        .ffts = count_within(json, "ffts", 1, UINT32_MAX),
        .time_s = number_within(json, "time", 0, year_2200_s),
        .duration_s = number_within(json, "duration_s", 1e-9, max_duration_s),
        .sample_rate_hz = params->tuning.sample_rate_hz,
        .noise_bandwidth_hz = number_within(json, "noise_bins", 0.5, 8) * bins.bin_hz,
        .gain_db = number_within(json, "gain_db", -1000, 1000),
        .calibration_db = number_within(json, "calibration_db", -1000, 1000),
        .bins = bins,
        .flags =
            count_within(json, "flags", 0, UINT32_MAX) & (FRAME_SAMPLES_LOST | FRAME_CLIPPING)};
    return info->ffts > 0 && !isnan(info->time_s + info->duration_s + info->noise_bandwidth_hz) &&
           read_holes(member(json, "holes_hz"), info);
}

size_t site_frame_read_head(const void *payload, size_t size, struct site_frame_head *head,
                            struct error *err)
{
    size_t text_size = strnlen(payload, MIN(size, MAX_HEAD_BYTES));
    g_autoptr(cJSON) json =
        text_size < MIN(size, MAX_HEAD_BYTES) ? json_parse(payload, text_size, err) : NULL;
    int verdict = choice(json, "gain_verdict", verdict_names, INT_MAX);
    *head = (struct site_frame_head){
        .sent_s = number_within(json, "sent", 0, year_2200_s),
        .sequence = (uint32_t)count_within(json, "sequence", 0, UINT32_MAX),
        .levels = {.is_agc = cJSON_IsTrue(member(json, "agc")),
                   .headroom_db = number_within(json, "headroom_db", -300, 300),
                   .verdict = (enum gain_verdict)MAX(verdict, 0)},
        .samples_dropped = count_within(json, "samples_dropped", 0, max_count),
        .step_db = cJSON_GetNumberValue(member(json, "step_db"))};
    if (isnan(head->sent_s) ||
        (head->step_db != LEVELS_FINE_STEP_DB && head->step_db != LEVELS_COARSE_STEP_DB) ||
        !read_layout(member(json, "tuning"), &head->layout) ||
        !read_info(json, &head->layout.params, &head->info)) {
        error_set(err, ERROR_INVALID, "a frame's head is damaged or out of range");
        return 0;
    }
    head->levels.gain_db = head->info.gain_db;
    head->layout.params.tuning.generation = count_within(json, "generation", 0, max_count);
    return text_size + 1;
}

struct frame *site_frame_read_levels(const struct site_frame_head *head, const void *rest,
                                     size_t size, struct error *err)
{
    struct frame *frame = frame_new_traces(&head->info);
    if (levels_unpack(rest, size, head->step_db, frame))
        return frame;
    frame_unref(frame);
    error_set(err, ERROR_INVALID, "a frame's levels are damaged");
    return NULL;
}
