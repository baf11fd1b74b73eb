/* What clients ask to see: the view message, and the query of a spectrum or measurement. */
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "features/measure/measure.h"
#include "features/stream/view.h"
#include "fuzz.h"

static const struct spectrum_params params = {
    .tuning = {.frequency_hz = 100e6, .sample_rate_hz = 2.4e6},
    .analysis = {.fft_size = 4096},
    .fps = 25,
};

/* These four stand in for a running receiver. */
const struct spectrum_params *dispatcher_params(const struct dispatcher *dispatcher G_GNUC_UNUSED)
{
    return &params;
}

struct receiver *dispatcher_receiver(const struct dispatcher *dispatcher G_GNUC_UNUSED)
{
    return NULL;
}

struct receiver_settings receiver_in_force(struct receiver *receiver G_GNUC_UNUSED)
{
    return (struct receiver_settings){.calibration_db = NAN};
}

const struct settings *receiver_list_settings(const struct receiver_list *receivers G_GNUC_UNUSED)
{
    static const struct settings settings = {.max_anonymous_integration_s = 60};
    return &settings;
}

static bool selects_bins(enum fft_stream fft_stream, struct frequency_range range,
                         uint32_t max_bins)
{
    g_assert_true(fft_stream <= FFT_STREAM_ZOOM_FINEST);
    struct spectrum_params followed = spectrum_params_for_stream(&params, fft_stream);
    struct bins bins = spectrum_params_bins(&followed);
    struct error err = {0};
    if (!succeeded(bins_check_range(&bins, range, &err), &err))
        return false;
    struct bins_selection selection = bins_select(&bins, range, max_bins);
    g_assert_true(selection.first < bins.count && selection.count <= bins.count - selection.first);
    g_assert_true(selection.merged.count >= 1 && selection.merged.count <= max_bins);
    g_assert_true((uint64_t)selection.merged.count * selection.group >= selection.count);
    return true;
}

void fuzz_view(const struct input *input)
{
    struct error err = {0};
    struct view view = view_default();
    g_autoptr(cJSON) message = json_parse(input->bytes, input->size, &err);
    if (!cJSON_IsObject(message) || !succeeded(view_update(&view, message, &err), &err))
        return;
    g_assert_true(view.bins <= VIEW_MAX_BINS && view.fps > 0 && view.traces != 0);
    if (!selects_bins(FFT_STREAM_MAIN, view.range, view.bins))
        return;
    selects_bins(fft_stream_for_range(&params, view.range, view.bins), view.range, view.bins);

    struct bins bins = spectrum_params_bins(&params);
    g_autoptr(cJSON) answer = view_to_json(&view, &bins);
    g_autofree char *text = cJSON_PrintUnformatted(answer);
    g_autoptr(cJSON) echo = cJSON_Parse(text);
    g_assert_true(view_update(&view, echo, &err));
}

void fuzz_query(const struct input *input)
{
    g_autoptr(cJSON) query = split_query(input->text);
    struct request_context ctx = {.app = &(struct app){0},
                                  .request = &(struct http_request){.query = query}};
    unsigned kinds = ASKS_RANGE | ASKS_MERGING | ASKS_SIGNAL | ASKS_MEASUREMENT;
    struct question question;
    struct error err = {0};
    if (!succeeded(question_read(&ctx, kinds, &question, &err), &err))
        return;
    g_assert_true(question.seconds >= 0 && question.seconds <= question_max_seconds(&ctx));
    g_assert_true(question.peaks <= QUESTION_MAX_PEAKS);
    g_assert_true(question.occupied_percent > 0 && question.occupied_percent < 100);
    selects_bins(question.fft_stream, question.range, question.bins);
}
