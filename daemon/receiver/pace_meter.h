/* Tells a pipe that a radio fills from one that a file does: the first keeps in step with the clock
 * without being held back. One thread; zero to start. */
#pragma once

#include <stdbool.h>

struct pace_meter {
    bool is_real_time;
    double since_s;   /* from when the source has kept in step */
    double samples_s; /* what it has delivered since then */
    double backlog_s; /* what a radio that was held up may yet deliver at once */
};

/* Takes a block's length and arrival. `was_held` says that the one before had to wait for room. */
void pace_meter_add(struct pace_meter *meter, double duration_s, double arrival_s, bool was_held);
