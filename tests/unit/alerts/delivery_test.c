#include "support/unit.h"

#include "base/clock.h"
#include "features/alerts/alert.h"
#include "features/alerts/destination.h"
#include "support/storage.h"

static struct alert_log *open_log(const char *folder, const char *first, const char *second)
{
    struct error err;
    struct alert_log *log = alert_log_open(folder, (const char *[]){first, second, NULL}, &err);
    assert_non_null(log);
    return log;
}

static void a_flood_from_rules_pushes_out_only_its_own_kind(void **state)
{
    struct alert_log *log = open_log(*state, "a", NULL);
    alert_log_add(log, alert_of_site("roof", "it is offline"));
    for (int i = 0; i < ALERT_LOG_MAX + 9; i++)
        alert_log_add(log, alert_of_test("main"));
    assert_int_equal(alert_log_backlog(log, 0).lost, 10);
    alert_log_destroy(log);

    log = open_log(*state, "a", NULL);
    assert_int_equal(alert_log_backlog(log, 0).waiting, ALERT_LOG_MAX);
    g_autoptr(cJSON) oldest =
        alert_log_list(log, (struct alert_query){.limit = 1, .is_oldest_first = true});
    assert_string_equal(cJSON_GetObjectItem(oldest->child, "text")->valuestring,
                        "roof has stopped: it is offline.");
    alert_log_destroy(log);
}

static size_t count_stored(const char *folder)
{
    struct alert_log *log = open_log(folder, NULL, NULL);
    g_autoptr(cJSON) list = alert_log_list(log, (struct alert_query){.limit = ALERT_LOG_MAX});
    alert_log_destroy(log);
    return (size_t)cJSON_GetArraySize(list);
}

static void a_flood_from_rules_is_written_in_batches(void **state)
{
    struct alert_log *log = open_log(*state, NULL, NULL);
    for (int i = 0; i < 200; i++)
        alert_log_add(log, alert_of_test("main"));
    alert_log_add(log, alert_of_site("roof", NULL));
    while (count_stored(*state) < 201)
        clock_sleep_s(0.01);
    alert_log_add(log, alert_of_test("main"));
    clock_sleep_s(0.1);
    assert_int_equal(count_stored(*state), 201);
    alert_log_destroy(log);
    assert_int_equal(count_stored(*state), 202);
}

static void a_destination_gets_only_what_came_while_it_was_configured(void **state)
{
    struct alert_log *log = open_log(*state, "a", "gone");
    alert_log_add(log, alert_of_test("main"));
    alert_log_destroy(log);
    alert_log_destroy(open_log(*state, "added", "a"));

    log = open_log(*state, "gone", "a");
    assert_int_equal(alert_log_backlog(log, 0).waiting, 0);
    assert_int_equal(alert_log_backlog(log, 1).waiting, 1);
    alert_log_destroy(log);
}

static void alerts_still_flow_past_a_damaged_file(void **state)
{
    g_autofree char *path = g_build_filename(*state, "alerts.db", NULL);
    g_autofree char *rubbish = g_strnfill(5000, 'x'), *after = NULL;
    assert_true(g_file_set_contents(path, rubbish, -1, NULL));
    struct alert_log *log = open_log(*state, "a", NULL);
    alert_log_add(log, alert_of_test("main"));
    assert_int_equal(alert_log_backlog(log, 0).waiting, 1);
    alert_log_close(log);
    assert_int_equal(alert_log_error(log).code, ERROR_DEVICE);
    alert_log_destroy(log);
    assert_true(g_file_get_contents(path, &after, NULL, NULL));
    assert_string_equal(after, rubbish);
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
static enum delivery keep(struct destination *destination, const cJSON *alert, double *pause_s,
                          struct error *err)
{
    (void)pause_s, (void)err;
    cJSON_AddItemToArray(destination->context, cJSON_Duplicate(alert, true));
    return DELIVERY_DONE;
}

static void what_is_past_the_limit_comes_as_one_summary(void **state)
{
    struct alert_log *log = open_log(*state, "a", NULL);
    for (int i = 0; i < 20; i++)
        alert_log_add(log, i == 15 ? alert_of_site("roof", NULL) : alert_of_test("main"));
    g_autoptr(cJSON) sent = cJSON_CreateArray();
    struct destination destination = {"test", log, .limit = 1, .period_s = 1, keep, sent};
    struct error err;
    assert_true(destination_start(&destination, &err));
    while (alert_log_backlog(log, 0).waiting > 0)
        clock_sleep_s(0.01);
    worker_join(&destination.worker);

    assert_int_equal(cJSON_GetArraySize(sent), 2);
    const cJSON *summary = sent->child->next;
    assert_near(cJSON_GetObjectItem(summary, "held_back")->valuedouble, 18, 0);
    const char *text = cJSON_GetObjectItem(summary, "text")->valuestring;
    assert_contains(text, "19 alerts:\nroof is back.\nThis is a test alert.");
    assert_contains(text, "\nand 11 more.");
    alert_log_destroy(log);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        folder_test(a_flood_from_rules_pushes_out_only_its_own_kind),
        folder_test(a_flood_from_rules_is_written_in_batches),
        folder_test(a_destination_gets_only_what_came_while_it_was_configured),
        folder_test(alerts_still_flow_past_a_damaged_file),
        folder_test(what_is_past_the_limit_comes_as_one_summary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
