/* Turns one receiver's frames into rows, on the spectrum worker's thread, and hands them to the
 * writer. The functions are for the loop thread. */
#pragma once

#include "app/dispatcher.h"
#include "features/history/store/row_accumulator.h"
#include "features/history/store/writer.h"

struct recorder {
    struct dispatcher *dispatcher;
    struct history_writer *writer;
    int64_t quota_bytes;
    bool is_wanted; /* by the settings; a remote receiver's rows then come from its site */
    atomic_bool is_on;
    atomic_bool has_frames; /* they are arriving, and being recorded */
    bool is_summary_wanted;

    pthread_mutex_t mutex; /* for the rest */
    struct row_accumulator accumulator;
    double row_began_s;  /* monotonic */
    double last_frame_s; /* UTC */
    double boot_s;       /* UTC by the run's clock, which a step of the clock moves */
    double lag_s;        /* of the last frame that was labelled by that clock */
    bool follows_boot;
};

/* Before the receiver starts. `recorder` is zeroed, but for `quota_bytes`. */
bool recorder_open(struct recorder *recorder, struct dispatcher *dispatcher, struct error *err);
/* Once the receiver has stopped. Puts everything on disk, which blocks. */
void recorder_close(struct recorder *recorder);

/* The rows that may not be on disk yet, up to the last frame. The caller owns the result. */
GPtrArray *recorder_recent(struct recorder *recorder);
