/* Finds the carriers and stations that stay on in one tuning, and gives them to the inventory as
 * continuous. It keeps a random few of the frames of each 8 s, and takes each bin's median, so that
 * bursts drop out and the cost does not grow with the frame rate. One thread for each instance.
 *
 * What is on from the start is sighted after the first 8 s. What comes later must last a minute,
 * which a call seldom does. */
#pragma once

#include "base/frame.h"
#include "features/emitters/inventory.h"

struct steady_watch;

/* Borrows the inventory. Only live input raises alerts. The caller owns the result. */
struct steady_watch *steady_watch_create(struct inventory *inventory, bool is_live);
/* Accepts NULL. */
void steady_watch_destroy(struct steady_watch *watch);

/* Borrows `mean`. A change of tuning or gain, or a gap, starts afresh. */
void steady_watch_add(struct steady_watch *watch, const struct frame_info *info, const float *mean);
/* At the end of the input: judges the frames that are left, if they span a second. */
void steady_watch_finish(struct steady_watch *watch);
