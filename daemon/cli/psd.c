/* `spectrumd psd`: the spectrum of a whole recording, through the live path's pipeline. */
#include <errno.h>
#include <inttypes.h>

#include "base/level.h"
#include "base/quantity.h"
#include "cli/commands.h"
#include "cli/psd_csv.h"
#include "cli/psd_feed.h"
#include "plot/spectrogram.h"
#include "settings/layered_config.h"
#include "source/file/recording.h"

/* Samples in a pipe's first rows of the spectrogram. Fewer would spend the time on starting frames.
 */
enum {
    PIPE_FRAME_SAMPLES = 8192
};

struct psd {
    const char *name; /* of the input, for people */
    struct analysis analysis;
    struct recording *recording;
    struct recording_info info;
    struct spectrogram *spectrogram; /* NULL without a picture */
    uint64_t ffts;
    double *sums;
    float *mean, *peak; /* linear power while frames come, then dBFS */
};

static void add_frame(void *context, const struct spectrum_result *result)
{
    struct psd *psd = context;
    psd->ffts += result->ffts;
    for (size_t i = 0; i < psd->analysis.fft_size; i++) {
        psd->sums[i] += result->mean[i] * (double)result->ffts;
        psd->peak[i] = MAX(psd->peak[i], result->peak[i]);
    }
    if (psd->spectrogram)
        spectrogram_add(psd->spectrogram, result->peak);
}

static bool check_length(const struct psd *psd, uint64_t samples, struct error *err)
{
    if (samples >= psd->analysis.fft_size)
        return true;
    return error_set(err, ERROR_INVALID,
                     "%s has %" PRIu64 " samples, fewer than one window of %" PRIu32 "%s",
                     psd->name, samples, psd->analysis.fft_size,
                     samples >= FFT_SIZE_MIN ? "; lower --fft-size" : "");
}

/* A frame is a row of the spectrogram, or else the whole recording. */
static uint64_t ffts_per_frame(const struct psd *psd)
{
    if (!psd->spectrogram)
        return UINT64_MAX;
    uint32_t hop = analysis_hop(&psd->analysis);
    if (psd->info.sample_count == RECORDING_LENGTH_UNKNOWN)
        return MAX(PIPE_FRAME_SAMPLES / hop, 1);
    uint64_t ffts = (psd->info.sample_count - psd->analysis.fft_size) / hop + 1;
    return (ffts + PLOT_ROWS - 1) / PLOT_ROWS;
}

static bool measure(struct psd *psd, const char *device, struct error *err)
{
    struct spectrum_config config = {.analysis = psd->analysis,
                                     .format = psd->info.labels.format,
                                     .sample_rate_hz = psd->info.labels.sample_rate_hz,
                                     .ffts_per_frame = ffts_per_frame(psd),
                                     .on_result = add_frame,
                                     .context = psd};
    uint64_t samples = 0;
    bool ok =
        psd_feed(psd->recording, device, config, &samples, err) && check_length(psd, samples, err);

    for (size_t i = 0; ok && i < psd->analysis.fft_size; i++) {
        psd->mean[i] = (float)level_dbfs(psd->sums[i] / (double)psd->ffts);
        psd->peak[i] = (float)level_dbfs(psd->peak[i]);
    }
    return ok;
}

static double start_hz(const struct psd *psd)
{
    return analysis_start_hz(psd->analysis.fft_size, psd->info.labels.frequency_hz,
                             psd->info.labels.sample_rate_hz);
}

static double bin_hz(const struct psd *psd)
{
    return psd->info.labels.sample_rate_hz / psd->analysis.fft_size;
}

static GBytes *draw_picture(const struct psd *psd, struct error *err)
{
    const struct analysis *analysis = &psd->analysis;
    const struct recording_labels *labels = &psd->info.labels;
    uint64_t samples = (psd->ffts - 1) * analysis_hop(analysis) + analysis->fft_size;
    double duration_s = (double)samples / labels->sample_rate_hz;
    g_autofree char *title = g_filename_display_basename(psd->name);
    g_autofree char *subtitle = g_strdup_printf(
        "%s  ·  %s  ·  %.4g s  ·  %" PRIu32 " bins of %.5g Hz  ·  %s window, %.4g %% overlap  ·  "
        "%" PRIu64 " FFTs",
        quantity_format(labels->frequency_hz, "Hz").text,
        quantity_format(labels->sample_rate_hz, "S/s").text, duration_s, analysis->fft_size,
        bin_hz(psd), window_names[analysis->window], 100 * analysis->overlap, psd->ffts);
    struct plot plot = {.title = title,
                        .subtitle = subtitle,
                        .unit = "dBFS",
                        .start_hz = start_hz(psd),
                        .bin_hz = bin_hz(psd),
                        .bins = analysis->fft_size,
                        .mean_db = psd->mean,
                        .peak_db = psd->peak,
                        .grid = spectrogram_grid(psd->spectrogram, duration_s)};
    return plot_png(&plot, err);
}

static bool save_picture(const struct psd *psd, const char *path, struct error *err)
{
    g_autoptr(GBytes) png = draw_picture(psd, err);
    if (!png)
        return false;
    size_t bytes = g_bytes_get_size(png);
    FILE *file = fopen(path, "wb");
    bool ok = file && fwrite(g_bytes_get_data(png, NULL), 1, bytes, file) == bytes;
    if (file && fclose(file) != 0)
        ok = false;
    return ok ||
           error_set(err, ERROR_SYSTEM, "--png: cannot write %s: %s", path, g_strerror(errno));
}

/* A slip such as `--png capture.cu8` must not overwrite a recording, nor a missing folder waste a
 * long run. */
static bool check_picture_path(const char *path, struct error *err)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    g_autofree char *folder = g_path_get_dirname(path);
    if (!g_str_has_suffix(lower, ".png") && g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return error_set(err, ERROR_USAGE, "--png would overwrite %s, which is not named .png",
                         path);
    if (g_str_equal(path, "-"))
        return error_set(err, ERROR_USAGE, "--png needs a file: stdout carries the CSV");
    return g_file_test(folder, G_FILE_TEST_IS_DIR) ||
           error_set(err, ERROR_INVALID, "--png: there is no folder %s", folder);
}

static bool open_input(struct psd *psd, const char *path, const struct settings *settings,
                       struct error *err)
{
    const struct receiver_settings *receiver = &settings->receivers[0];
    struct recording_labels overrides = {.format = receiver->format,
                                         .sample_rate_hz = receiver->sample_rate_hz,
                                         .frequency_hz = receiver->frequency_hz};
    psd->name = g_str_equal(path, "-") ? "stdin" : path;
    psd->analysis = settings_analysis(receiver, false);
    psd->recording = recording_open(path, &overrides, err);
    if (!psd->recording)
        return false;
    psd->info = *recording_get_info(psd->recording);
    return check_length(psd, psd->info.sample_count, err);
}

static bool analyse(struct psd *psd, const struct command_line *line,
                    const struct settings *settings, struct error *err)
{
    const char *png_path = command_line_value(line, "png");
    if ((png_path && !check_picture_path(png_path, err)) ||
        !open_input(psd, line->operand, settings, err))
        return false;

    size_t bins = psd->analysis.fft_size;
    psd->sums = g_new0(double, bins);
    psd->mean = g_new0(float, bins);
    psd->peak = g_new0(float, bins);
    psd->spectrogram = png_path ? spectrogram_create(bins) : NULL;
    return measure(psd, settings->opencl, err) && (!png_path || save_picture(psd, png_path, err)) &&
           psd_csv_write(start_hz(psd), bin_hz(psd), bins, psd->mean, psd->peak, err);
}

static bool run(const struct command_line *line, struct error *err)
{
    struct layered_config *config = settings_from_flags(line);
    struct psd psd = {0};
    bool ok = analyse(&psd, line, settings_values(config), err);
    g_free(psd.sums);
    g_free(psd.mean);
    g_free(psd.peak);
    spectrogram_destroy(psd.spectrogram);
    recording_close(psd.recording);
    settings_free(config);
    return ok;
}

const struct command psd_command = {
    .spec = {.name = "psd",
             .operand = "FILE",
             .summary = "Write the spectrum of a recording (- for stdin) as CSV",
             .setting_keys = (const char *const[]){"format", "frequency_hz", "sample_rate_hz",
                                                   "swap_iq", "remove_dc", "fft_size", "window",
                                                   "overlap", "opencl", NULL},
             .options =
                 (const struct command_option[]){
                     {"png", "FILE", "Also draw the spectrum and a spectrogram."},
                     {NULL, NULL, NULL}}},
    .run = run,
};
