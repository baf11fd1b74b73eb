/* A job queue with its limiter: the whole of a feature's part in the daemon, where its routes do
 * their work off the loop. Loop thread. */
#pragma once

#include "app/app.h"
#include "http/job_queue.h"

struct limited_jobs {
    struct limiter *limiter;
    struct job_queue *queue;
};

/* As in struct feature_part. */
bool limited_jobs_open(void *state, struct app *app, struct dispatcher *dispatcher,
                       struct error *err);
void limited_jobs_close(void *state);
void limited_jobs_destroy(void *state);
