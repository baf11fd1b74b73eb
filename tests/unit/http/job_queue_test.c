#include "http/job_queue.h"

#include "http/reply.h"
#include "support/unit.h"

/* A request, with what became of it. The three functions below stand in for the server. */
struct exchange {
    struct http_request request;
    void (*on_abandon)(void *context);
    void *abandon_context;
    GBytes *body;
    enum error_code error;

    bool refuses, fails, runs_until_cancelled;
    bool is_prepared, is_finished, is_answered;
};

void http_defer(struct http_request *request, void (*on_abandon)(void *context), void *context)
{
    ((struct exchange *)request)->on_abandon = on_abandon;
    ((struct exchange *)request)->abandon_context = context;
}

void http_respond(struct http_request *request, const struct http_reply *reply)
{
    ((struct exchange *)request)->body = reply->body;
}

void reply_error(struct http_request *request, const struct error *err)
{
    ((struct exchange *)request)->error = err->code;
}

static bool prepare(void *context, struct error *err)
{
    struct exchange *exchange = context;
    exchange->is_prepared = true;
    return !exchange->refuses || error_set(err, ERROR_LIMIT, "refused");
}

static bool run(void *context, const atomic_bool *is_cancelled, struct job_reply *reply,
                struct error *err)
{
    const struct exchange *exchange = context;
    while (exchange->runs_until_cancelled && !*is_cancelled)
        g_usleep(1000);
    reply->body = g_bytes_new("12345", 5);
    return !exchange->fails || error_set(err, ERROR_SYSTEM, "failed");
}

static void finish(void *context, bool is_answered)
{
    struct exchange *exchange = context;
    assert_false(exchange->is_finished);
    exchange->is_finished = true;
    exchange->is_answered = is_answered;
}

static const struct job_type type = {prepare, run, finish, .claims_reply_bytes = true};
static const struct auth_client client = {"192.0.2.1", .is_direct_loopback = false};

struct fixture {
    uv_loop_t loop;
    struct limiter *limiter;
    struct job_queue *queue;
};

static int set_up(void **state)
{
    struct fixture *fixture = *state = g_new(struct fixture, 1);
    fixture->limiter = limiter_create();
    fixture->queue = job_queue_create(&fixture->loop);
    return uv_loop_init(&fixture->loop);
}

static int tear_down(void **state)
{
    g_autofree struct fixture *fixture = *state;
    assert_int_equal(limiter_count(fixture->limiter), 0);
    job_queue_destroy(fixture->queue);
    limiter_destroy(fixture->limiter);
    return uv_loop_close(&fixture->loop);
}

static void submit(struct fixture *fixture, struct exchange *exchange, bool is_owner)
{
    job_queue_submit(fixture->queue, &exchange->request,
                     limiter_claim(fixture->limiter, &client, is_owner, 0), &type, exchange);
}

static void test_the_claim_is_held_until_the_reply_has_left(void **state)
{
    struct fixture *fixture = *state;
    struct exchange exchange = {0};
    submit(fixture, &exchange, false);
    uv_run(&fixture->loop, UV_RUN_DEFAULT);
    assert_true(exchange.is_answered);
    assert_memory_equal(g_bytes_get_data(exchange.body, NULL), "12345", 5);
    const struct limits limits = {.count = 2, .amount = 6};
    assert_int_equal(limiter_check(fixture->limiter, &limits, &client, false, 1), 0);
    assert_int_equal(limiter_check(fixture->limiter, &limits, &client, false, 2), LIMIT_AMOUNT);
    g_bytes_unref(exchange.body);
}

static void test_an_error_is_the_reply_and_the_next_job_starts(void **state)
{
    struct fixture *fixture = *state;
    struct exchange jobs[] = {{.fails = true}, {.refuses = true}, {.fails = true}};
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++)
        submit(fixture, &jobs[i], false);
    uv_run(&fixture->loop, UV_RUN_DEFAULT);
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++) {
        assert_int_equal(jobs[i].error, jobs[i].refuses ? ERROR_LIMIT : ERROR_SYSTEM);
        assert_true(jobs[i].is_finished && !jobs[i].is_answered && !jobs[i].body);
    }
}

static void test_guests_wait_for_each_other_and_may_leave(void **state)
{
    struct fixture *fixture = *state;
    struct exchange running = {.runs_until_cancelled = true}, waiting = {0}, owners = {0};
    submit(fixture, &running, false);
    submit(fixture, &waiting, false);
    submit(fixture, &owners, true);
    while (!owners.is_finished)
        uv_run(&fixture->loop, UV_RUN_ONCE);
    g_bytes_unref(owners.body);

    waiting.on_abandon(waiting.abandon_context);
    assert_true(waiting.is_finished && !waiting.is_prepared && !waiting.error);
    running.on_abandon(running.abandon_context);
    uv_run(&fixture->loop, UV_RUN_DEFAULT);
    assert_true(running.is_finished && !running.is_answered && !running.body && !running.error);
}

static void test_no_job_starts_once_closed(void **state)
{
    struct fixture *fixture = *state;
    struct exchange running = {.fails = true}, waiting = {0};
    submit(fixture, &running, false);
    submit(fixture, &waiting, false);
    job_queue_close(fixture->queue);
    uv_run(&fixture->loop, UV_RUN_DEFAULT);
    assert_true(running.is_finished && !waiting.is_prepared);
    waiting.on_abandon(waiting.abandon_context);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_the_claim_is_held_until_the_reply_has_left),
        TEST(test_an_error_is_the_reply_and_the_next_job_starts),
        TEST(test_guests_wait_for_each_other_and_may_leave),
        TEST(test_no_job_starts_once_closed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
