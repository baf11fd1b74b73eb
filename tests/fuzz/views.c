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
    struct spectrum_query read;
    struct error err = {0};
    if (!succeeded(
            spectrum_query_parse(&(struct http_request){.query = query}, &params, ~0U, &read, &err),
            &err))
        return;
    g_assert_true(read.seconds >= 0 && read.seconds <= 86400 && read.repeat >= 1);
    g_assert_true(read.peaks <= QUERY_MAX_PEAKS);
    g_assert_true(read.occupied_percent > 0 && read.occupied_percent < 100);
    selects_bins(read.fft_stream, read.range, read.bins);
}
