#include "features/events/detect/timeline.h"

#include <math.h>
#include <string.h>

/* Far more than a sample clock is steered by in one block. */
static const double min_step_s = 0.1;

void timeline_stamp(struct timeline *timeline, uint64_t sample, double time_s, double rate_hz)
{
    struct timeline_piece *latest = timeline->pieces;
    if (sample == 0) {
        *timeline = (struct timeline){0};
    } else if (fabs(time_s - timeline_time_s(timeline, (double)sample, rate_hz)) > min_step_s) {
        memmove(latest + 1, latest, (TIMELINE_PIECES - 1) * sizeof *latest);
        timeline->steps += timeline->steps < TIMELINE_PIECES - 1;
        latest->first_sample = sample;
    }
    latest->time_s = time_s - (double)(sample - latest->first_sample) / rate_hz;
}

double timeline_time_s(const struct timeline *timeline, double sample, double rate_hz)
{
    const struct timeline_piece *piece = timeline->pieces;
    while (piece < timeline->pieces + timeline->steps && sample < (double)piece->first_sample)
        piece++;
    return piece->time_s + (sample - (double)piece->first_sample) / rate_hz;
}
