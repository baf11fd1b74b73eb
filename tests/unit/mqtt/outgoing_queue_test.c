#include "features/mqtt/outgoing_queue.h"

#include <glib.h>
#include <stdlib.h>

#include "support/unit.h"

static void put_number(struct postbag *bag, int number)
{
    g_autofree char *payload = g_strdup_printf("%d", number);
    postbag_put(bag, "event", payload, false);
}

static void a_lost_connection_loses_only_what_overflows(void **state G_GNUC_UNUSED)
{
    enum {
        EXCESS = 7,
        COUNT = POSTBAG_MAX_WAITING + EXCESS
    };
    struct postbag *bag = postbag_create();
    for (int i = 0; i < COUNT; i++)
        put_number(bag, i);
    int in_flight = 0;
    while (postbag_take(bag))
        in_flight++;
    assert_int_equal(in_flight, POSTBAG_MAX_IN_FLIGHT);
    assert_int_equal(postbag_get_counts(bag).queued, POSTBAG_MAX_WAITING);

    postbag_start_over(bag);
    for (int i = EXCESS; i < COUNT; i++) {
        struct postbag_message *message = postbag_take(bag);
        assert_int_equal(strtol(message->payload, NULL, 10), i);
        message->id = i;
        assert_false(postbag_is_empty(bag));
        postbag_on_receipt(bag, i);
    }
    struct postbag_counts counts = postbag_get_counts(bag);
    assert_true(counts.sent == POSTBAG_MAX_WAITING && counts.dropped == EXCESS);
    assert_true(counts.queued == 0 && postbag_is_empty(bag));
    postbag_destroy(bag);
}

static void only_the_latest_retained_value_goes_out(void **state G_GNUC_UNUSED)
{
    struct postbag *bag = postbag_create();
    assert_true(postbag_put(bag, "state", "starting", true));
    assert_true(postbag_put(bag, "state", "running", true));
    for (int connection = 0; connection < 2; connection++) {
        assert_string_equal(postbag_take(bag)->payload, "running");
        postbag_on_receipt(bag, 0);
        assert_false(postbag_put(bag, "state", "running", true));
        assert_true(postbag_is_empty(bag));
        postbag_start_over(bag);
    }
    postbag_destroy(bag);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lost_connection_loses_only_what_overflows),
        cmocka_unit_test(only_the_latest_retained_value_goes_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
