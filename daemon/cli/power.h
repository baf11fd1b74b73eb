/* The parts of `spectrumd power`: rtl_power's layout, flags and CSV. Main thread. */
#pragma once

#include <stdio.h>
#include <time.h>

#include "base/frame.h"
#include "settings/command_line.h"
#include "settings/settings.h"

/* The lines and columns that rtl_power writes for a range. Scripts depend on them, so they are kept
 * whatever hops the samples really come from. */
struct power_layout {
    uint32_t lines;
    uint32_t values; /* in a line, not counting the repeat of the last */
    double first_low_hz;
    double line_spacing_hz, line_width_hz; /* whole numbers */
    double step_hz;
    double lead_hz; /* how far below a line's low edge its first value starts */
};

/* Fails for a range that holds no bin. */
bool power_layout_make(const struct sweep_span *range, double crop, struct power_layout *layout,
                       struct error *err);
/* The crop that a sweep can afford without taking more hops than rtl_power has lines. */
double power_layout_spare_crop(const struct power_layout *layout);
/* A sweep that covers every value, in bins that suit them and are at most `max_bin_hz`. */
struct sweep_span power_layout_sweep(const struct power_layout *layout, double max_bin_hz);

struct power_job {
    struct receiver_settings receiver;
    struct power_layout layout;
    double interval_s; /* a whole number */
    double run_s;      /* it ends with the first report from then on; may be infinite */
    bool holds_peaks;
    const char *path; /* NULL for stdout; borrowed from the command line */
    char *dongle;     /* the source that -d names, which the caller frees with g_free; or NULL */
};

extern const struct command_option power_options[];

/* `job->receiver` comes in with the defaults and the long flags, and the rest as zeros. */
bool power_flags_read(const struct command_line *line, struct power_job *job, struct error *err);

/* Writes one report. Each value is the power of `trace`, one of the frame's, within a step, or nan
 * in a hole. The stamp is local time. Flushes the stream; after a failure, errno says why. */
bool power_csv_write(FILE *stream, const struct power_layout *layout, time_t stamp,
                     const struct frame_info *info, const float *trace);
