#include "http/job_queue.h"

#include "base/worker.h"
#include "http/reply.h"

/* The owner's jobs, or the guests'. */
struct share {
    struct job_queue *queue;
    GQueue waiting;
    bool is_busy;
};

struct job_queue {
    uv_loop_t *loop;
    struct share guests, owner;
    bool is_closed;
};

struct job {
    uv_work_t work;
    struct share *share;
    struct http_request *request; /* not valid once cancelled */
    struct claim *claim;
    const struct job_type *type;
    void *context;
    atomic_bool is_cancelled;

    bool has_succeeded; /* from here on, the other thread's while the job runs */
    struct job_reply reply;
    struct error err;
};

struct job_queue *job_queue_create(uv_loop_t *loop)
{
    struct job_queue *queue = g_new(struct job_queue, 1);
    *queue = (struct job_queue){.loop = loop, .guests.queue = queue, .owner.queue = queue};
    return queue;
}

void job_queue_close(struct job_queue *queue)
{
    queue->is_closed = true;
}

void job_queue_destroy(struct job_queue *queue)
{
    g_free(queue);
}

static void send_reply(struct job *job)
{
    struct job_reply *reply = &job->reply;
    if (job->type->claims_reply_bytes)
        claim_set_amount(job->claim, g_bytes_get_size(reply->body));
    GBytes *body = claim_attach(g_steal_pointer(&job->claim), g_steal_pointer(&reply->body));

    g_autofree char *disposition =
        reply->file_name ? g_strdup_printf("inline; filename=\"%s\"", reply->file_name) : NULL;
    const char *const headers[] = {"Cache-Control",
                                   "no-store",
                                   "X-Content-Type-Options",
                                   "nosniff",
                                   disposition ? "Content-Disposition" : NULL,
                                   disposition,
                                   NULL};
    const char *content_type = reply->content_type ? reply->content_type : "application/json";
    http_respond(job->request, &(struct http_reply){200, content_type, body, headers});
}

static void finish(struct job *job)
{
    bool is_answered = job->has_succeeded && !job->is_cancelled;
    if (is_answered)
        send_reply(job);
    else if (!job->is_cancelled)
        reply_error(job->request, &job->err);
    job->type->finish(job->context, is_answered);
    claim_release(job->claim);
    g_bytes_unref(job->reply.body);
    g_free(job->reply.file_name);
    g_free(job);
}

static void run(void *data)
{
    struct job *job = data;
    job->has_succeeded = job->type->run(job->context, &job->is_cancelled, &job->reply, &job->err);
}

static void on_work(uv_work_t *work)
{
    run_low_priority(run, work->data);
}

static void start_next(struct share *share);

static void after_work(uv_work_t *work, int status G_GNUC_UNUSED)
{
    struct job *job = work->data;
    struct share *share = job->share;
    finish(job);
    share->is_busy = false;
    start_next(share);
}

static void start_next(struct share *share)
{
    while (!share->is_busy && !share->queue->is_closed && share->waiting.length > 0) {
        struct job *job = g_queue_pop_head(&share->waiting);
        share->is_busy = !job->type->prepare || job->type->prepare(job->context, &job->err);
        if (share->is_busy)
            uv_queue_work(share->queue->loop, &job->work, on_work, after_work);
        else
            finish(job);
    }
}

static void on_abandon(void *context)
{
    struct job *job = context;
    job->is_cancelled = true;
    if (g_queue_remove(&job->share->waiting, job))
        finish(job);
}

void job_queue_submit(struct job_queue *queue, struct http_request *request, struct claim *claim,
                      const struct job_type *type, void *context)
{
    struct share *share = claim_is_owner(claim) ? &queue->owner : &queue->guests;
    struct job *job = g_new(struct job, 1);
    *job = (struct job){.work.data = job,
                        .share = share,
                        .request = request,
                        .claim = claim,
                        .type = type,
                        .context = context};
    http_defer(request, on_abandon, job);
    g_queue_push_tail(&share->waiting, job);
    start_next(share);
}
