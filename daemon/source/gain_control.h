/* The rules by which a radio's gain is chosen, held and judged. No threads, and no clock.
 *
 * A gain is right when the antenna's noise stands 8 dB or more over the converter's, and lasting
 * peaks stay 5 dB under full scale. Where both cannot hold, the peaks decide. It then stays until
 * one frequency has clipped for 5 s. It rises after ten minutes and three sweeps that left
 * room for that, and after twice as long each time that a rise had to be taken back. */
#pragma once

#include "source/backend.h"

struct input_level {
    double peak_dbfs;
    double noise_dbfs; /* between the signals, scaled to the whole band; NAN if unknown */
};

/* From the first few thousand samples. NAN if there are too few. */
double gain_measure_noise_dbfs(enum iq_format format, const void *samples, size_t count);
/* The value with that share of the others below it, or NAN. Leaves out NAN, and reorders them. */
double gain_quantile(double *values, size_t count, double share);

/* Where every search starts, so that the same scene gives the same gain. */
double gain_first_db(const struct capabilities *radio);
/* The highest step up to `limit_db` that may be chosen automatically, else the lowest. */
double gain_step_db(const struct capabilities *radio, double limit_db);
/* The step to try after measuring `level` at `gain_db`; the same if that is right. */
double gain_next_db(const struct capabilities *radio, double gain_db, struct input_level level);

enum {
    GAIN_NOISE_READINGS = 15
};

/* Watches the input at one gain. A visit is a second of samples, or a hop. Zeroed to start with. */
struct gain_monitor {
    struct hop_levels *hops;
    uint32_t hop_count, hop;
    double visit_s, visit_clipped_s;
    float visit_peak;

    /* Of the second or sweep under way, and the one before. */
    double period_began_s;
    float peaks[2];
    bool keeps_clipping[2];

    double noise_dbfs[GAIN_NOISE_READINGS], noise_read_s;
    unsigned noise_readings;

    bool is_overloaded;
    double watched_since_s;
    unsigned sweeps;    /* begun since then */
    float lasting_peak; /* since then */
    double risen_s;     /* 0 unless the last change was a rise */
    unsigned failed_rises;
};

/* For a new gain or tuning. */
void gain_monitor_restart(struct gain_monitor *monitor, uint32_t hop_count, double now_s);
void gain_monitor_clear(struct gain_monitor *monitor);
/* `peak` is iq_peak of that many seconds. */
void gain_monitor_add(struct gain_monitor *monitor, uint32_t hop, float peak, double duration_s,
                      double now_s);
/* One reading a second is enough. */
bool gain_monitor_wants_noise(const struct gain_monitor *monitor, double now_s);
void gain_monitor_add_noise(struct gain_monitor *monitor, double noise_dbfs, double now_s);

double gain_monitor_headroom_db(const struct gain_monitor *monitor);
enum gain_verdict gain_monitor_verdict(const struct gain_monitor *monitor,
                                       const struct capabilities *radio, double gain_db);
/* The gain to change to, or `gain_db`. The caller acts on a change, and then restarts. */
double gain_monitor_advise(struct gain_monitor *monitor, const struct capabilities *radio,
                           double gain_db, bool may_rise, double now_s);
