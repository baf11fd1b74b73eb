#include "http/rate_limit.h"

enum {
    FLOOD_PERIODS = 4
};

enum rate_result rate_limit_count(struct rate_limit *rate, unsigned limit, double period_s,
                                  double now_s)
{
    if (now_s >= rate->period_end_s) {
        if (rate->count <= limit || now_s >= rate->period_end_s + period_s)
            rate->excess = 0;
        rate->period_end_s = now_s + period_s;
        rate->count = 0;
    }
    if (++rate->count <= limit)
        return RATE_ALLOWED;
    rate->excess++;
    if (rate->excess > FLOOD_PERIODS * limit)
        return RATE_FLOOD;
    return rate->count == limit + 1 ? RATE_FIRST_EXCESS : RATE_EXCESS;
}
