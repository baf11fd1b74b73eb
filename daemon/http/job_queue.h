/* Answers requests off the loop, at a low priority: one job for the owner and one for guests at a
 * time, while the others wait in order. Each job holds a limiter's claim, which bounds the queue.
 * Loop thread. */
#pragma once

#include <stdatomic.h>
#include <uv.h>

#include "http/limiter.h"

/* Sent with status 200, not to be cached. The queue frees `body` and `file_name`. */
struct job_reply {
    GBytes *body;
    const char *content_type; /* NULL for JSON */
    char *file_name;          /* to suggest in Content-Disposition; may be NULL */
};

/* Where `prepare` or `run` fails, its error is the reply. */
struct job_type {
    /* On the loop, when the job's turn has come. May be NULL. */
    bool (*prepare)(void *context, struct error *err);
    /* On another thread. `is_cancelled` turns true if the client leaves. */
    bool (*run)(void *context, const atomic_bool *is_cancelled, struct job_reply *reply,
                struct error *err);
    /* On the loop, once for every job, whether or not it ran: frees the context. */
    void (*finish)(void *context, bool is_answered);
    /* While the reply is being sent, the claim's amount is the body's size in bytes. */
    bool claims_reply_bytes;
};

struct job_queue;

/* The caller owns the result. */
struct job_queue *job_queue_create(uv_loop_t *loop);
/* No job starts after this. Those that wait finish when the server drops their requests. */
void job_queue_close(struct job_queue *queue);
/* Once the loop has drained. Accepts NULL. */
void job_queue_destroy(struct job_queue *queue);

/* Defers the request and answers it, perhaps before returning. Takes the claim, which says whether
 * the job is the owner's, and holds it until the reply has left. `type` must outlive the job. */
void job_queue_submit(struct job_queue *queue, struct http_request *request, struct claim *claim,
                      const struct job_type *type, void *context);
