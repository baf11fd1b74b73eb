#include "receiver/pace_meter.h"

#include <math.h>

/* At 250 kS/s, rtl_sdr writes half a second at a time. */
static const double in_step_within_s = 0.7;
/* Less than the half of a default ring by which a reader may lag before it holds the pipe. */
static const double proof_s = 4;
/* What rtl_sdr's buffers hold at 250 kS/s. */
static const double max_backlog_s = 8;

void pace_meter_add(struct pace_meter *meter, double duration_s, double arrival_s, bool was_held)
{
    meter->samples_s += duration_s;
    double lead_s = meter->samples_s - (arrival_s - meter->since_s);
    if (lead_s > in_step_within_s + meter->backlog_s) {
        *meter = (struct pace_meter){.since_s = arrival_s};
    } else if (lead_s < -in_step_within_s || was_held) {
        double backlog_s = fmin(fmax(meter->backlog_s - lead_s, 0), max_backlog_s);
        *meter = (struct pace_meter){meter->is_real_time, arrival_s,
                                     .backlog_s = meter->is_real_time ? backlog_s : 0};
    }
    meter->is_real_time |= meter->samples_s >= proof_s;
}
