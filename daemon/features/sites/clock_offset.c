#include "features/sites/clock_offset.h"

#include <math.h>

static const double period_s = 10;

void clock_offset_add(struct clock_offset *offset, double sent_s, double arrived_s, double now_s)
{
    if (!offset->is_known || now_s > offset->period_end_s) {
        bool follows = offset->is_known && now_s < offset->period_end_s + period_s;
        *offset = (struct clock_offset){true, now_s + period_s, -INFINITY,
                                        follows ? offset->best_s : -INFINITY};
    }
    offset->best_s = fmax(offset->best_s, sent_s - arrived_s);
}

double clock_offset_s(const struct clock_offset *offset)
{
    return offset->is_known ? fmax(offset->best_s, offset->best_before_s) : NAN;
}
