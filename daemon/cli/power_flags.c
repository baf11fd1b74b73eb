#include "cli/power.h"

#include <math.h>
#include <string.h>

#include "base/log.h"
#include "base/quantity.h"
#include "settings/sweep_span.h"
#include "source/rtlsdr/device.h"

const struct command_option power_options[] = {
    {"f", "LOW:HIGH:BIN", "The range and the widest bin, such as 88M:108M:125k (required)"},
    {"i", "TIME", "Interval between reports, such as 10, 5m or 1h (default: 10)"},
    {"1", NULL, "Stop after one report"},
    {"e", "TIME", "Stop at the first report after this long (default: never)"},
    {"d", "DONGLE", "Serial or index (default: the first that is free)"},
    {"g", "DB",
     "Tuner gain: the nearest step, agc, or auto to choose one and hold it (default: auto)"},
    {"p", "PPM", "Correction for the crystal (default: 0)"},
    {"w", "WINDOW",
     "rectangle, hamming, blackman, blackman-harris, hann-poisson, bartlett or youssef, each as "
     "the nearest of spectrumd's; also hann and flattop (default: rectangle)"},
    {"c", "SHARE", "Crop from each hop, such as 20% or 0.2 (default: 0)"},
    {"P", NULL, "Peak hold instead of the mean"},
    {"T", NULL, "Bias tee on"},
    {"D", NULL, "Direct sampling from the I branch"},
    {"O", NULL, "Ignored: the centre spike is always removed"},
    {"F", "SIZE", "Ignored: nothing is decimated"},
    {"s", "TEXT", "Ignored, as by rtl_power"},
    {"t", "N", "Ignored, as by rtl_power"},
    {0},
};

static bool name_flag(const char *name, struct error *err)
{
    return error_set(err, ERROR_USAGE, "-%s: %s", name, err->text);
}

static bool read_number(const struct command_line *line, const char *name, const char *unit,
                        double *value, struct error *err)
{
    const char *text = command_line_value(line, name);
    return !text || quantity_parse_number(text, unit, value, err) || name_flag(name, err);
}

static bool read_time(const struct command_line *line, const char *name, double *seconds,
                      struct error *err)
{
    const char *text = command_line_value(line, name);
    if (text && !quantity_parse_seconds(text, seconds, err))
        return name_flag(name, err);
    *seconds = round(*seconds);
    return *seconds >= 0 || error_set(err, ERROR_USAGE, "-%s: a time cannot be negative", name);
}

static bool read_schedule(const struct command_line *line, struct power_job *job, struct error *err)
{
    job->interval_s = 10;
    if (!read_time(line, "i", &job->interval_s, err) || !read_time(line, "e", &job->run_s, err))
        return false;
    job->interval_s = fmax(job->interval_s, 1);
    if (command_line_switch(line, "1"))
        job->run_s = job->interval_s;
    else if (job->run_s == 0)
        job->run_s = INFINITY;
    return true;
}

static bool read_crop(const struct command_line *line, double *crop, struct error *err)
{
    const double most = 0.99;
    const char *text = command_line_value(line, "c");
    if (!read_number(line, "c", "%", crop, err))
        return false;
    if (text && strchr(text, '%'))
        *crop *= 0.01;
    return (*crop >= 0 && *crop <= most) ||
           error_set(err, ERROR_USAGE, "-c takes 0 to 99%% or 0 to 0.99, not \"%s\"", text);
}

static bool read_range(const struct command_line *line, struct power_job *job, struct error *err)
{
    const char *text = command_line_value(line, "f");
    struct sweep_span range;
    double crop = 0;
    if (!text)
        return error_set(err, ERROR_USAGE, "power needs a range, such as -f 88M:108M:125k");
    if (!sweep_span_parse(text, &range, err))
        return name_flag("f", err);
    if (!read_crop(line, &crop, err) || !power_layout_make(&range, crop, &job->layout, err))
        return false;
    job->receiver.sweep = power_layout_sweep(&job->layout, range.bin_hz);
    job->receiver.sweep_crop = fmax(crop, power_layout_spare_crop(&job->layout));
    return true;
}

static enum window_kind read_window(const struct command_line *line)
{
    static const struct {
        const char *name;
        enum window_kind kind;
    } nearest[] = {
        {"rectangle", WINDOW_RECT},           {"kaiser", WINDOW_RECT},
        {"blackman", WINDOW_BLACKMAN_HARRIS}, {"youssef", WINDOW_BLACKMAN_HARRIS},
        {"hann-poisson", WINDOW_HANN},        {"bartlett", WINDOW_HANN},
    };
    const char *name = command_line_value(line, "w");
    if (!name)
        return WINDOW_RECT;
    for (size_t i = 0; i < G_N_ELEMENTS(nearest); i++)
        if (g_ascii_strcasecmp(name, nearest[i].name) == 0)
            return nearest[i].kind;
    for (int kind = 0; window_names[kind]; kind++)
        if (g_ascii_strcasecmp(name, window_names[kind]) == 0)
            return (enum window_kind)kind;
    log_warning("-w: \"%s\" is no window, so it is rectangle, as in rtl_power", name);
    return WINDOW_RECT;
}

static bool read_tuner(const struct command_line *line, struct receiver_settings *receiver,
                       struct error *err)
{
    const char *gain = command_line_value(line, "g");
    receiver->bias_tee = command_line_switch(line, "T");
    if (command_line_switch(line, "D"))
        receiver->direct_sampling = 1;
    bool is_agc = gain && g_ascii_strcasecmp(gain, "agc") == 0;
    if (is_agc)
        receiver->gain_db = GAIN_AGC;
    return read_number(line, "p", "ppm", &receiver->ppm, err) &&
           (!gain || is_agc || g_ascii_strcasecmp(gain, "auto") == 0 ||
            read_number(line, "g", "dB", &receiver->gain_db, err));
}

static bool read_dongle(const struct command_line *line, struct power_job *job, struct error *err)
{
    const char *text = command_line_value(line, "d");
    if (!text)
        return true;
    if (cJSON_HasObjectItem(line->settings, "source"))
        return error_set(err, ERROR_USAGE, "-d and --source both choose the radio; give one");
    job->receiver.source = job->dongle = rtlsdr_find_source(text, err);
    return job->dongle != NULL;
}

bool power_flags_read(const struct command_line *line, struct power_job *job, struct error *err)
{
    job->holds_peaks = command_line_switch(line, "P");
    job->path = g_strcmp0(line->operand, "-") == 0 ? NULL : line->operand;
    job->receiver.window = read_window(line);
    return read_range(line, job, err) && read_schedule(line, job, err) &&
           read_tuner(line, &job->receiver, err) && read_dongle(line, job, err);
}
