#include "app/limited_jobs.h"

bool limited_jobs_open(void *state, struct app *app, struct dispatcher *dispatcher G_GNUC_UNUSED,
                       struct error *err G_GNUC_UNUSED)
{
    *(struct limited_jobs *)state =
        (struct limited_jobs){limiter_create(), job_queue_create(app->loop)};
    return true;
}

void limited_jobs_close(void *state)
{
    job_queue_close(((struct limited_jobs *)state)->queue);
}

void limited_jobs_destroy(void *state)
{
    struct limited_jobs *jobs = state;
    job_queue_destroy(jobs->queue);
    limiter_destroy(jobs->limiter);
}
