/* How far another machine's clock is ahead of this one's, from when its messages say that they left
 * and when they came. The quickest of the last 10 to 20 s counts, so the estimate is low by the
 * link's least delay. It lives in its owner, zeroed to start with. */
#pragma once

#include <stdbool.h>

struct clock_offset {
    bool is_known;
    double period_end_s; /* monotonic */
    double best_s, best_before_s;
};

/* The first two are UTC, each by its own clock; `now_s` is monotonic. */
void clock_offset_add(struct clock_offset *offset, double sent_s, double arrived_s, double now_s);
/* NAN before the first message. */
double clock_offset_s(const struct clock_offset *offset);
