/* Keeps the gain at which a receiver's calibration holds, in calibration.json in its folder. The
 * calibration is saved with it, so that a new one from any layer of the settings starts afresh.
 * Loop thread. */
#pragma once

#include <uv.h>

#include "receiver/ring_writer.h"

/* Lives in its owner until the loop has drained. */
struct saved_calibration {
    char *path; /* the owner frees it */
    struct level_calibration value;
    bool is_writing;
    uv_work_t work;
};

/* Reads the file, which blocks. Without a valid one, the value is NAN. */
void saved_calibration_load(struct saved_calibration *saved, const char *folder);
/* Writes a changed value off the loop. To be called regularly. */
void saved_calibration_update(struct saved_calibration *saved, uv_loop_t *loop,
                              struct level_calibration value);
