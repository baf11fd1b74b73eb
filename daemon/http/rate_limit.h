/* Allows so many messages in each period. It lives in its owner, zeroed to start with. */
#pragma once

struct rate_limit {
    double period_end_s;
    unsigned count;  /* in this period */
    unsigned excess; /* since the last period that kept to the limit */
};

enum rate_result {
    RATE_ALLOWED,
    RATE_FIRST_EXCESS, /* in this period. Report only this one, so that a flood is not echoed. */
    RATE_EXCESS,
    RATE_FLOOD, /* the excess has passed four periods' worth: close the connection */
};

/* Counts one message. `now_s` is monotonic. */
enum rate_result rate_limit_count(struct rate_limit *rate, unsigned limit, double period_s,
                                  double now_s);
