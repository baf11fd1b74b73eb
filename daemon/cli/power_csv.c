#include "cli/power.h"

#include <inttypes.h>

#include "base/level.h"

/* A bin counts by the share of it that lies in the range, so flat noise stays flat. */
static double power_between(const struct frame_info *info, const float *trace, double low_hz,
                            double high_hz)
{
    const struct bins *bins = &info->bins;
    double from = (low_hz - bins->start_hz) / bins->bin_hz + 0.5;
    double to = (high_hz - bins->start_hz) / bins->bin_hz + 0.5;
    double sum = 0;
    for (uint32_t bin = (uint32_t)fmax(from, 0); bin < to; bin++) {
        double share = fmin(bin + 1, to) - fmax(bin, from);
        /* The last value may reach half a bin past the sweep. */
        sum += share * trace[bin < bins->count ? bin : bins->count - 1];
    }
    return sum * bins->bin_hz / info->noise_bandwidth_hz;
}

static void write_line(FILE *stream, const struct power_layout *layout, double low_hz,
                       const struct frame_info *info, const float *trace)
{
    fprintf(stream, ", %.0f, %.0f, %.2f, %" PRIu64, low_hz, low_hz + layout->line_width_hz,
            layout->step_hz, info->ffts);
    double last_dbfs = LEVEL_FLOOR_DBFS;
    for (uint32_t i = 0; i < layout->values; i++) {
        double from_hz = low_hz - layout->lead_hz + i * layout->step_hz;
        struct frequency_range range = {from_hz, from_hz + layout->step_hz};
        last_dbfs = holes_overlap(&info->holes, range)
                        ? NAN
                        : level_dbfs(power_between(info, trace, range.start_hz, range.stop_hz));
        fprintf(stream, ", %.2f", last_dbfs);
    }
    /* rtl_power prints the last value twice, and some readers drop a column for that. */
    fprintf(stream, ", %.2f\n", last_dbfs);
}

bool power_csv_write(FILE *stream, const struct power_layout *layout, time_t stamp,
                     const struct frame_info *info, const float *trace)
{
    struct tm local;
    char when[sizeof "2000-01-01, 00:00:00"];
    tzset();
    strftime(when, sizeof when, "%Y-%m-%d, %H:%M:%S", localtime_r(&stamp, &local));
    for (uint32_t line = 0; line < layout->lines; line++) {
        fputs(when, stream);
        write_line(stream, layout, layout->first_low_hz + line * layout->line_spacing_hz, info,
                   trace);
    }
    return fflush(stream) == 0 && !ferror(stream);
}
