#include "features/history/query_queue.h"

#include <malloc.h>

#include "base/worker.h"
#include "http/address_counter.h"
#include "http/reply.h"

/* A request is open until its reply has left. */
enum {
    MAX_OPEN = 64,
    MAX_OPEN_PER_ADDRESS = 8,
    MAX_UNSENT_KIB = 96 << 10,
    MAX_UNSENT_KIB_PER_ADDRESS = 16 << 10,
};

struct counter {
    GQueue waiting;
    bool is_busy;
    unsigned open, unsent_kib;
    GHashTable *open_by_address, *unsent_kib_by_address;
};

struct desk {
    uv_loop_t *loop;
    struct counter counters[2]; /* by is_owner */
    struct desk_counts counts;
    bool is_closed;
};

struct job {
    uv_work_t work;
    struct desk *desk;
    struct counter *counter;
    struct auth_client client;
    bool is_counted_by_address;
    const struct journal *journal;
    struct http_request *request; /* NULL once abandoned */
    int unsent_kib;

    desk_work *run; /* from here on, the pool's while it works */
    char *id, *folder;
    void *question;
    GPtrArray *recent;
    atomic_bool is_abandoned;
    bool is_answered;
    struct desk_answer answer;
    struct error err;
};

struct desk *desk_create(uv_loop_t *loop)
{
    struct desk *desk = g_new0(struct desk, 1);
    desk->loop = loop;
    for (size_t i = 0; i < G_N_ELEMENTS(desk->counters); i++)
        desk->counters[i] = (struct counter){.open_by_address = address_counter_new(),
                                             .unsent_kib_by_address = address_counter_new()};
    return desk;
}

void desk_close(struct desk *desk)
{
    desk->is_closed = true;
}

void desk_destroy(struct desk *desk)
{
    for (size_t i = 0; i < G_N_ELEMENTS(desk->counters); i++) {
        g_hash_table_unref(desk->counters[i].open_by_address);
        g_hash_table_unref(desk->counters[i].unsent_kib_by_address);
    }
    g_free(desk);
}

struct desk_counts desk_counts(const struct desk *desk)
{
    return desk->counts;
}

static void book(const struct job *job, int open, int unsent_kib)
{
    job->counter->open += (unsigned)open;
    job->counter->unsent_kib += (unsigned)unsent_kib;
    address_counter_add(job->counter->open_by_address, job->client.address, open);
    address_counter_add(job->counter->unsent_kib_by_address, job->client.address, unsent_kib);
}

static void job_free(void *data)
{
    struct job *job = data;
    book(job, -1, -job->unsent_kib);
    g_bytes_unref(job->answer.body);
    g_free(job->id);
    g_free(job->folder);
    g_free(job->question);
    g_free(job);
}

static bool has_room_for_reply(const struct job *job, struct error *err)
{
    unsigned own_kib =
        job->is_counted_by_address
            ? address_counter_get(job->counter->unsent_kib_by_address, job->client.address)
            : 0;
    if (own_kib < MAX_UNSENT_KIB_PER_ADDRESS && job->counter->unsent_kib < MAX_UNSENT_KIB)
        return true;
    return error_set(err, ERROR_LIMIT,
                     "earlier replies of history are still being sent; try again when they are");
}

static bool has_room(const struct job *job, struct error *err)
{
    if (job->is_counted_by_address &&
        address_counter_get(job->counter->open_by_address, job->client.address) >=
            MAX_OPEN_PER_ADDRESS)
        return error_set(err, ERROR_LIMIT,
                         "without the token, an address may have %d requests for history open",
                         MAX_OPEN_PER_ADDRESS);
    return job->counter->open < MAX_OPEN ||
           error_set(err, ERROR_LIMIT, "%d requests for history are open; try again later",
                     MAX_OPEN);
}

static void find_answer(void *context)
{
    struct job *job = context;
    struct history_source source = {job->folder, job->recent, &job->is_abandoned};
    job->is_answered = job->run(&source, job->id, job->question, &job->answer, &job->err);
    malloc_trim(0);
}

static void do_work(uv_work_t *work)
{
    run_low_priority(find_answer, work->data);
}

static void send_answer(struct job *job)
{
    size_t bytes = 0;
    const void *data = g_bytes_get_data(job->answer.body, &bytes);
    job->unsent_kib = (int)(bytes >> 10);
    book(job, 0, job->unsent_kib);
    job->desk->counts.answered++;

    const char *suffix = job->answer.suffix;
    g_autofree char *name =
        suffix ? g_strdup_printf("inline; filename=\"%s-%s\"", job->id, suffix) : NULL;
    const char *const headers[] = {"Cache-Control",
                                   "no-store",
                                   "X-Content-Type-Options",
                                   "nosniff",
                                   name ? "Content-Disposition" : NULL,
                                   name,
                                   NULL};
    http_respond(job->request,
                 &(struct http_reply){200, job->answer.content_type,
                                      g_bytes_new_with_free_func(data, bytes, job_free, job),
                                      headers});
}

static void start_next(struct desk *desk, struct counter *counter);

static void after_work(uv_work_t *work, int status G_GNUC_UNUSED)
{
    struct job *job = work->data;
    struct desk *desk = job->desk;
    struct counter *counter = job->counter;
    g_ptr_array_unref(job->recent);
    if (job->request && job->is_answered) {
        send_answer(job);
    } else {
        if (job->request)
            reply_error(job->request, &job->err);
        job_free(job);
    }
    counter->is_busy = false;
    start_next(desk, counter);
}

static void start_next(struct desk *desk, struct counter *counter)
{
    while (!counter->is_busy && !desk->is_closed && counter->waiting.length > 0) {
        struct job *job = g_queue_pop_head(&counter->waiting);
        counter->is_busy = has_room_for_reply(job, &job->err);
        if (counter->is_busy) {
            job->recent = journal_recent(job->journal);
            uv_queue_work(desk->loop, &job->work, do_work, after_work);
        } else {
            desk->counts.refused++;
            reply_error(job->request, &job->err);
            job_free(job);
        }
    }
}

static void on_abandon(void *context)
{
    struct job *job = context;
    job->request = NULL;
    atomic_store(&job->is_abandoned, true);
    if (g_queue_remove(&job->counter->waiting, job))
        job_free(job);
}

bool desk_submit(struct desk *desk, const struct request_context *ctx,
                 const struct journal *journal, desk_work *work, const void *request,
                 size_t request_bytes, struct error *err)
{
    struct job *job = g_new(struct job, 1);
    *job = (struct job){.work.data = job,
                        .desk = desk,
                        .counter = &desk->counters[ctx->is_owner],
                        .client = ctx->client,
                        .is_counted_by_address = !ctx->is_owner && !ctx->client.is_direct_loopback,
                        .journal = journal,
                        .request = ctx->request,
                        .run = work};
    if (!has_room(job, err)) {
        desk->counts.refused++;
        g_free(job);
        return false;
    }
    job->id = g_strdup(journal_id(journal));
    job->folder = g_strdup(journal_folder(journal));
    job->question = g_memdup2(request, request_bytes);
    book(job, 1, 0);
    http_defer(ctx->request, on_abandon, job);
    g_queue_push_tail(&job->counter->waiting, job);
    start_next(desk, job->counter);
    return true;
}
