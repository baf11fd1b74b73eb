/* rtl_power's flags, as a job for a receiver. Main thread. */
#pragma once

#include "cli/power_layout.h"
#include "settings/command_line.h"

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
