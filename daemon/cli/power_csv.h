/* One report in rtl_power's CSV. Main thread. */
#pragma once

#include <stdio.h>
#include <time.h>

#include "base/frame.h"
#include "cli/power_layout.h"

/* Each value is the power of `trace`, one of the frame's, within a step. The stamp is local time.
 * Flushes the stream; after a failure, errno says why. */
bool power_csv_write(FILE *stream, const struct power_layout *layout, time_t stamp,
                     const struct frame_info *info, const float *trace);
