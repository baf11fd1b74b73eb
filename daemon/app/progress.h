/* A progress bar on stderr, shown only on a terminal and only once a job has taken a moment. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    uint64_t total;   /* 0 if not known */
    const char *unit; /* of a million */
    double start_s, next_draw_s;
    bool is_wanted, is_shown;
};

struct progress progress_start(uint64_t total_samples);
struct progress progress_start_bytes(uint64_t total_bytes);
/* `done` counts what the total does. */
void progress_update(struct progress *progress, uint64_t done);
/* Erases the bar. */
void progress_finish(struct progress *progress);
