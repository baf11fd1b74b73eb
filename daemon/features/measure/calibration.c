#include "features/measure/calibration.h"

#include "app/config_changes.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "dsp/carrier.h"
#include "features/measure/fm_centre.h"
#include "features/measure/measure.h"
#include "http/query.h"
#include "http/reply.h"

/* The worst dongles are about 100 ppm off. */
static const double search_ppm = 150, max_error_ppm = 300;
static const double marked_search_ppm = 10, marked_search_bins = 3;
/* A carrier's place is known to a twentieth of a bin, and so to 0.1 ppm. */
static const double bin_ppm = 2;
static const double fm_half_width_hz = 100e3, grace_s = 60;

struct calibration {
    struct app *app;
    struct dispatcher *dispatcher;
    struct fm_centre *fm_centre;
    bool is_busy;

    struct http_request *request; /* NULL once the client has left */
    struct receiver_settings before;
    double true_hz, measured_hz, implied_ppm, deadline_s;
    struct frequency_range range; /* in which a carrier is looked for */
    struct integration integration;
    struct subscriber subscriber; /* while FM is measured */
};

struct calibration *calibration_create(struct app *app, struct dispatcher *dispatcher)
{
    struct calibration *calibration = g_new(struct calibration, 1);
    *calibration =
        (struct calibration){app, dispatcher,
                             .fm_centre = fm_centre_create(
                                 app_opencl(app), receiver_ring(dispatcher_receiver(dispatcher)))};
    return calibration;
}

void calibration_destroy(struct calibration *calibration)
{
    fm_centre_destroy(calibration->fm_centre);
    g_free(calibration);
}

static struct receiver_settings in_force(const struct calibration *calibration)
{
    return receiver_in_force(dispatcher_receiver(calibration->dispatcher));
}

static void stop_measuring(void *context)
{
    struct calibration *calibration = context;
    integration_clear(&calibration->integration);
    dispatcher_unsubscribe(&calibration->subscriber);
    fm_centre_stop(calibration->fm_centre);
    calibration->is_busy = false;
}

static void forget_request(void *context)
{
    ((struct calibration *)context)->request = NULL;
}

static void reply(void *context, const struct error *refusal)
{
    struct calibration *calibration = context;
    calibration->is_busy = false;
    if (calibration->request && refusal)
        reply_error(calibration->request, refusal);
    if (!calibration->request || refusal)
        return;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "ppm", in_force(calibration).ppm);
    cJSON_AddNumberToObject(json, "previous_ppm", calibration->before.ppm);
    cJSON_AddNumberToObject(json, "implied_ppm", calibration->implied_ppm);
    cJSON_AddNumberToObject(json, "measured_frequency_hz", calibration->measured_hz);
    reply_json(calibration->request, 200, json);
}

/* A crystal that runs fast makes signals look low. A converter's oscillator is not its doing. */
static double implied_ppm(const struct receiver_settings *settings, double true_hz, double seen_hz)
{
    double offset_hz = settings->converter_offset_hz;
    return ((1 + settings->ppm * 1e-6) * (true_hz - offset_hz) / (seen_hz - offset_hz) - 1) * 1e6;
}

static bool check_error(const struct receiver_settings *settings, double true_hz, double seen_hz,
                        double slack_hz, struct error *err)
{
    double max_hz = fabs(true_hz - settings->converter_offset_hz) * max_error_ppm * 1e-6;
    return fabs(true_hz - seen_hz) <= max_hz + slack_hz ||
           error_set(err, ERROR_INVALID,
                     "true_frequency_hz: the signal is at %s, and no crystal is so far off",
                     quantity_format(round(seen_hz), "Hz").text);
}

static void finish(struct calibration *calibration, const struct error *failure)
{
    stop_measuring(calibration);
    struct error err;
    if (!failure &&
        !check_error(&calibration->before, calibration->true_hz, calibration->measured_hz, 0, &err))
        failure = &err;
    if (failure) {
        reply(calibration, failure);
        return;
    }
    double ppm = implied_ppm(&calibration->before, calibration->true_hz, calibration->measured_hz);
    calibration->implied_ppm = round(ppm * 1000) / 1000;
    calibration->is_busy = true;
    http_defer(calibration->request, forget_request, calibration);
    cJSON *patch = cJSON_CreateObject();
    cJSON *values = cJSON_AddObjectToObject(cJSON_AddObjectToObject(patch, "receivers"),
                                            dispatcher_id(calibration->dispatcher));
    cJSON_AddNumberToObject(values, "ppm", calibration->implied_ppm);
    config_changes_apply(calibration->app->config_changes, patch, true, reply, calibration);
}

static bool check_unchanged(const struct calibration *calibration, struct error *err)
{
    struct receiver_settings now = in_force(calibration), before = calibration->before;
    return (now.frequency_hz == before.frequency_hz && now.ppm == before.ppm &&
            now.sample_rate_hz == before.sample_rate_hz) ||
           error_set(err, ERROR_CONFLICT, "the receiver was retuned meanwhile");
}

static bool find_carrier(struct calibration *calibration, const struct frame *frame,
                         struct error *err)
{
    struct bins_selection selection =
        bins_select(&frame->info.bins, calibration->range, UINT32_MAX);
    uint32_t top = selection.first;
    for (uint32_t bin = top; bin < selection.first + selection.count; bin++)
        top = frame->mean[bin] > frame->mean[top] ? bin : top;
    struct carrier carrier = carrier_estimate(&frame->info, frame->mean, top);
    calibration->measured_hz = carrier.frequency_hz;
    return carrier.is_carrier ||
           error_set(err, ERROR_CONFLICT, "there is no steady carrier between %s and %s",
                     quantity_format(round(calibration->range.start_hz), "Hz").text,
                     quantity_format(round(calibration->range.stop_hz), "Hz").text);
}

static void on_spectrum(void *context, const struct error *failure)
{
    struct calibration *calibration = context;
    struct frame *frame = failure ? NULL : frame_sum_result(&calibration->integration.sum);
    struct error err;
    if (frame && !(check_unchanged(calibration, &err) && find_carrier(calibration, frame, &err)))
        failure = &err;
    frame_unref(frame);
    finish(calibration, failure);
}

static void poll_fm(void *context, unsigned changes G_GNUC_UNUSED)
{
    struct calibration *calibration = context;
    struct error err = {0};
    bool is_running = check_unchanged(calibration, &err) &&
                      !fm_centre_poll(calibration->fm_centre, &calibration->measured_hz, &err) &&
                      (clock_monotonic_s() < calibration->deadline_s ||
                       error_set(&err, ERROR_DEVICE, "no samples are coming"));
    if (!is_running)
        finish(calibration, err.code ? &err : NULL);
}

static bool start_fm(struct calibration *calibration, double hz, double seconds, struct error *err)
{
    const struct iq_tuning *tuning = &dispatcher_params(calibration->dispatcher)->tuning;
    if (fabs(hz - tuning->frequency_hz) + fm_half_width_hz > tuning->sample_rate_hz / 2)
        return error_set(err, ERROR_INVALID, "the whole station must be in the tuned band");
    if (!fm_centre_start(calibration->fm_centre, hz, seconds, err))
        return false;
    calibration->deadline_s = clock_monotonic_s() + seconds + grace_s;
    calibration->subscriber = (struct subscriber){.on_change = poll_fm, .context = calibration};
    dispatcher_subscribe(calibration->dispatcher, FFT_STREAM_MAIN, &calibration->subscriber);
    return true;
}

/* `marked_hz` is NAN to search around the true frequency. */
static bool start_carrier(struct calibration *calibration, double marked_hz, double seconds,
                          struct error *err)
{
    const struct spectrum_params *params = dispatcher_params(calibration->dispatcher);
    struct bins bins = spectrum_params_bins(params);
    double ppm_hz = fabs(calibration->true_hz - calibration->before.converter_offset_hz) * 1e-6;
    double hz = isnan(marked_hz) ? calibration->true_hz : marked_hz;
    double reach_hz = isnan(marked_hz)
                          ? search_ppm * ppm_hz
                          : fmax(marked_search_ppm * ppm_hz, marked_search_bins * bins.bin_hz);
    calibration->range = (struct frequency_range){hz - reach_hz, hz + reach_hz};
    if (bins_select(&bins, calibration->range, 1).count == 0)
        return error_set(err, ERROR_INVALID, "%s is outside the tuned band",
                         quantity_format(hz, "Hz").text);
    calibration->integration = (struct integration){
        .seconds = seconds, .grace_s = grace_s, .on_end = on_spectrum, .context = calibration};
    return integration_start(&calibration->integration, calibration->dispatcher,
                             fft_stream_for_resolution(params, bin_ppm * ppm_hz), err);
}

static bool check_receiver(const struct calibration *calibration, struct error *err)
{
    if (!dispatcher_refuse_remote(calibration->dispatcher, "calibration", err))
        return false;
    if (!dispatcher_status(calibration->dispatcher)->source.is_radio)
        return error_set(err, ERROR_CONFLICT, "only a radio has a crystal to correct");
    if (dispatcher_params(calibration->dispatcher)->is_sweeping)
        return error_set(err, ERROR_CONFLICT, "not during a sweep; tune to the signal first");
    return !calibration->is_busy || error_set(err, ERROR_CONFLICT, "a calibration is under way");
}

bool route_calibrate(const struct request_context *ctx, struct error *err)
{
    static const char *const signals[] = {"carrier", "fm", NULL};
    double true_hz = NAN, marked_hz = NAN, seconds = NAN;
    int is_fm = false;
    const struct query_parameter parameters[] = {
        {"true_frequency_hz", QUERY_HZ, .value = &true_hz},
        {"frequency_hz", QUERY_HZ, .value = &marked_hz},
        {"signal", QUERY_CHOICE, &is_fm, .choices = signals},
        {"seconds", QUERY_SECONDS, &seconds, .min = 0.5, .max = 60},
        {0},
    };
    struct calibration *calibration = ((struct measure_receiver *)ctx->receiver_state)->calibration;
    if (!query_read(ctx->request, parameters, err) || !check_receiver(calibration, err))
        return false;
    if (!(true_hz > 0))
        return error_set(err, ERROR_INVALID, "true_frequency_hz must be given, and above 0");
    calibration->before = in_force(calibration);
    calibration->true_hz = true_hz;
    calibration->request = ctx->request;
    if (isnan(seconds))
        seconds = is_fm ? 4 : 1;
    double hz = isnan(marked_hz) ? true_hz : marked_hz;
    /* A mark may lie anywhere on a station, whose true frequency is the better start. */
    calibration->is_busy =
        check_error(&calibration->before, true_hz, hz, is_fm ? fm_half_width_hz : 10e3, err) &&
        (is_fm ? start_fm(calibration, true_hz, seconds, err)
               : start_carrier(calibration, marked_hz, seconds, err));
    if (calibration->is_busy)
        http_defer(ctx->request, stop_measuring, calibration);
    return calibration->is_busy;
}
