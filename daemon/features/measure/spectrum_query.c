#include "features/measure/spectrum_query.h"

#include <math.h>

#include "http/query.h"

static const double max_integration_s = 24 * 3600;

/* What needs more than reading before it goes into a question. */
struct numbers {
    double bins, peaks, resolution_hz;
};

static bool read_query(const struct request_context *ctx, unsigned kinds, struct question *question,
                       struct numbers *numbers, struct error *err)
{
    const struct {
        enum question_parameter kind;
        struct query_parameter parameter;
    } all[] = {
        {ASKS_RANGE, {"start_hz", QUERY_HZ, .value = &question->range.start_hz}},
        {ASKS_RANGE, {"stop_hz", QUERY_HZ, .value = &question->range.stop_hz}},
        {ASKS_MERGING, {"bins", QUERY_WHOLE, &numbers->bins, .min = 1, .max = INFINITY}},
        {ASKS_MERGING, {"merge", QUERY_CHOICE, &question->merge, .choices = bins_merge_names}},
        {ASKS_SIGNAL, {"resolution_hz", QUERY_HZ, .value = &numbers->resolution_hz}},
        {ASKS_SIGNAL, {"seconds", QUERY_SECONDS, &question->seconds, .max = INFINITY}},
        {ASKS_MEASUREMENT, {"peaks", QUERY_WHOLE, &numbers->peaks, .max = QUESTION_MAX_PEAKS}},
        {ASKS_MEASUREMENT,
         {"occupied_percent", QUERY_NUMBER, &question->occupied_percent, .unit = "%"}},
        {ASKS_MEASUREMENT, {"integration", QUERY_TEXT, .value = &question->integration}},
    };
    struct query_parameter taken[G_N_ELEMENTS(all) + 1] = {0};
    size_t count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (all[i].kind & kinds)
            taken[count++] = all[i].parameter;
    return query_read(ctx->request, taken, err);
}

static bool check(const struct request_context *ctx, const struct question *question,
                  double resolution_hz, struct error *err)
{
    if (!ctx->is_owner && question->seconds > question_max_seconds(ctx))
        return error_set(err, ERROR_LIMIT,
                         "seconds: without the token, max_anonymous_integration_s is %g",
                         question_max_seconds(ctx));
    if (question->seconds > max_integration_s)
        return error_set(err, ERROR_INVALID, "seconds must be 24 hours or less");
    /* Below 1 it is surely a share that was meant as a percentage. */
    if (question->occupied_percent < 1 || question->occupied_percent >= 100)
        return error_set(err, ERROR_INVALID, "occupied_percent must be from 1 to below 100, not %g",
                         question->occupied_percent);
    return resolution_hz > 0 || error_set(err, ERROR_INVALID, "resolution_hz must be above 0");
}

bool question_read(const struct request_context *ctx, unsigned kinds, struct question *question,
                   struct error *err)
{
    *question = (struct question){
        .is_measurement = kinds & ASKS_MEASUREMENT,
        .range = {NAN, NAN},
        .occupied_percent = 99,
        .calibration_db = receiver_in_force(dispatcher_receiver(ctx->dispatcher)).calibration_db,
    };
    struct numbers numbers = {.bins = FFT_SIZE_MAX, .peaks = 10, .resolution_hz = INFINITY};
    if (!read_query(ctx, kinds, question, &numbers, err) ||
        !check(ctx, question, numbers.resolution_hz, err))
        return false;
    question->bins = (uint32_t)fmin(numbers.bins, FFT_SIZE_MAX);
    question->peaks = (uint32_t)numbers.peaks;
    question->fft_stream =
        fft_stream_for_resolution(dispatcher_params(ctx->dispatcher), numbers.resolution_hz);
    return true;
}

double question_max_seconds(const struct request_context *ctx)
{
    double guest_s = receiver_list_settings(ctx->app->receivers)->max_anonymous_integration_s;
    return ctx->is_owner ? max_integration_s : fmin(guest_s, max_integration_s);
}
