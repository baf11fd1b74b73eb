#include <math.h>

#include "features/measure/measure.h"
#include "http/query.h"

enum {
    MAX_REPEAT = 10000,
    MAX_CLAIMS = 256,
    MAX_CLAIMS_PER_ADDRESS = 16,
    /* A bin takes up to 30 bytes as sums and text. */
    MAX_GUEST_BINS = 1 << 23,
    MAX_OWNER_BINS = 1 << 24,
    MAX_BINS_PER_ADDRESS = 1 << 21,
};

static const double max_integration_s = 24 * 3600;
static const char *const formats[] = {"json", "csv", NULL};

/* What needs more than reading before it goes into a query. */
struct numbers {
    double bins, peaks, resolution_hz;
};

static bool read_query(const struct http_request *request, unsigned kinds,
                       struct spectrum_query *query, struct numbers *numbers, struct error *err)
{
    const struct {
        enum spectrum_query_part kind;
        struct query_parameter parameter;
    } all[] = {
        {QUERY_HAS_RANGE, {"start_hz", QUERY_HZ, .value = &query->range.start_hz}},
        {QUERY_HAS_RANGE, {"stop_hz", QUERY_HZ, .value = &query->range.stop_hz}},
        {QUERY_HAS_MERGING, {"bins", QUERY_WHOLE, &numbers->bins, .min = 1, .max = INFINITY}},
        {QUERY_HAS_MERGING, {"merge", QUERY_CHOICE, &query->merge, .choices = bins_merge_names}},
        {QUERY_HAS_SIGNAL, {"resolution_hz", QUERY_HZ, .value = &numbers->resolution_hz}},
        {QUERY_HAS_SIGNAL, {"seconds", QUERY_SECONDS, &query->seconds, .max = INFINITY}},
        {QUERY_HAS_MEASUREMENT, {"peaks", QUERY_WHOLE, &numbers->peaks, .max = QUERY_MAX_PEAKS}},
        {QUERY_HAS_MEASUREMENT,
         {"occupied_percent", QUERY_NUMBER, &query->occupied_percent, .unit = "%"}},
        {QUERY_HAS_MEASUREMENT, {"integration", QUERY_TEXT, .value = &query->integration}},
        {QUERY_HAS_PLAN, {"name", QUERY_TEXT, .value = &query->name}},
        {QUERY_HAS_PLAN, {"repeat", QUERY_WHOLE, &query->repeat, .min = 1, .max = MAX_REPEAT}},
        {QUERY_HAS_PARTS | QUERY_HAS_MEASUREMENT,
         {"part", QUERY_WHOLE, &query->part, .max = MAX_REPEAT}},
        {QUERY_HAS_PARTS, {"series", QUERY_SWITCH, .value = &query->is_series}},
        {QUERY_HAS_PARTS, {"reference", QUERY_TEXT, .value = &query->reference}},
        {QUERY_HAS_PARTS, {"shift_reference", QUERY_SWITCH, .value = &query->shifts_reference}},
        {QUERY_HAS_PARTS, {"frame_peaks", QUERY_SWITCH, .value = &query->has_frame_peaks}},
        {QUERY_HAS_PARTS, {"format", QUERY_CHOICE, &query->is_csv, .choices = formats}},
    };
    struct query_parameter taken[G_N_ELEMENTS(all) + 1] = {0};
    size_t count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (all[i].kind & kinds)
            taken[count++] = all[i].parameter;
    return query_read(request, taken, err);
}

static bool check(const struct spectrum_query *query, double resolution_hz, struct error *err)
{
    if (query->seconds > max_integration_s)
        return error_set(err, ERROR_INVALID, "seconds must be 24 hours or less");
    /* Below 1 it is surely a share that was meant as a percentage. */
    if (query->occupied_percent < 1 || query->occupied_percent >= 100)
        return error_set(err, ERROR_INVALID, "occupied_percent must be from 1 to below 100, not %g",
                         query->occupied_percent);
    return resolution_hz > 0 || error_set(err, ERROR_INVALID, "resolution_hz must be above 0");
}

bool spectrum_query_parse(const struct http_request *request, const struct spectrum_params *params,
                          unsigned kinds, struct spectrum_query *query, struct error *err)
{
    *query = (struct spectrum_query){
        .is_measurement = kinds & QUERY_HAS_MEASUREMENT,
        .range = {NAN, NAN},
        .occupied_percent = 99,
        .repeat = 1,
        .part = NAN,
    };
    struct numbers numbers = {.bins = FFT_SIZE_MAX, .peaks = 10, .resolution_hz = INFINITY};
    if (!read_query(request, kinds, query, &numbers, err) ||
        !check(query, numbers.resolution_hz, err))
        return false;
    query->bins = (uint32_t)fmin(numbers.bins, FFT_SIZE_MAX);
    query->peaks = (uint32_t)numbers.peaks;
    query->fft_stream = fft_stream_for_resolution(params, numbers.resolution_hz);
    struct spectrum_params with_samples = *params;
    with_samples.is_remote = false;
    query->is_refined =
        fft_stream_for_resolution(&with_samples, numbers.resolution_hz) != FFT_STREAM_MAIN;
    return true;
}

bool spectrum_query_read(const struct request_context *ctx, unsigned kinds,
                         struct spectrum_query *query, struct error *err)
{
    if (!spectrum_query_parse(ctx->request, dispatcher_params(ctx->dispatcher), kinds, query,
                              err) ||
        (query->is_refined &&
         !dispatcher_refuse_remote(ctx->dispatcher, "a finer resolution_hz", err)))
        return false;
    query->is_radio = dispatcher_status(ctx->dispatcher)->source.is_radio;
    return query->seconds <= spectrum_query_max_seconds(ctx) ||
           error_set(err, ERROR_LIMIT,
                     "seconds: without the token, max_anonymous_integration_s is %g",
                     spectrum_query_max_seconds(ctx));
}

double spectrum_query_max_seconds(const struct request_context *ctx)
{
    const struct measure_settings *settings =
        settings_of(app_settings(ctx->app), &measure_setting_group);
    return ctx->is_owner ? max_integration_s
                         : fmin(settings->max_anonymous_integration_s, max_integration_s);
}

struct claim *measure_claim(const struct request_context *ctx, enum measure_use use, uint32_t bins,
                            struct error *err)
{
    struct limiter *limiter = ((struct measure *)ctx->daemon_state)->limiters[use];
    uint32_t max_bins = ctx->is_owner ? MAX_OWNER_BINS : MAX_GUEST_BINS;
    struct limits limits = {MAX_CLAIMS, MAX_CLAIMS_PER_ADDRESS, max_bins, MAX_BINS_PER_ADDRESS};
    unsigned exceeded = limiter_check(limiter, &limits, &ctx->client, ctx->is_owner, bins);
    if (exceeded & LIMIT_ADDRESS)
        error_set(err, ERROR_LIMIT,
                  "your address has %u measurements open; without the token the limit is %d, with "
                  "%d bins in all",
                  limiter_count_of(limiter, &ctx->client), MAX_CLAIMS_PER_ADDRESS,
                  MAX_BINS_PER_ADDRESS);
    else if (exceeded)
        error_set(
            err, ERROR_LIMIT,
            "too many measurements are open (at most %d, with %u bins in all); try again later",
            MAX_CLAIMS, max_bins);
    return exceeded ? NULL : limiter_claim(limiter, &ctx->client, ctx->is_owner, bins);
}
