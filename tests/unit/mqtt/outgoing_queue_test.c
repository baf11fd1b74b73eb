#include "features/mqtt/outgoing_queue.h"

#include <glib.h>
#include <stdlib.h>

#include "support/unit.h"

static void put_number(struct outgoing_queue *bag, int number)
{
    g_autofree char *payload = g_strdup_printf("%d", number);
    outgoing_queue_put(bag, "event", payload, false);
}

static void a_lost_connection_loses_only_what_overflows(void **state G_GNUC_UNUSED)
{
    enum {
        EXCESS = 7,
        COUNT = OUTGOING_QUEUE_MAX_WAITING + EXCESS
    };
    struct outgoing_queue *bag = outgoing_queue_create();
    for (int i = 0; i < COUNT; i++)
        put_number(bag, i);
    int in_flight = 0;
    while (outgoing_queue_take(bag))
        in_flight++;
    assert_int_equal(in_flight, OUTGOING_QUEUE_MAX_IN_FLIGHT);
    assert_int_equal(outgoing_queue_get_counts(bag).queued, OUTGOING_QUEUE_MAX_WAITING);

    outgoing_queue_start_over(bag);
    for (int i = EXCESS; i < COUNT; i++) {
        struct outgoing_queue_message *message = outgoing_queue_take(bag);
        assert_int_equal(strtol(message->payload, NULL, 10), i);
        message->id = i;
        assert_false(outgoing_queue_is_empty(bag));
        outgoing_queue_on_receipt(bag, i);
    }
    struct outgoing_queue_counts counts = outgoing_queue_get_counts(bag);
    assert_true(counts.sent == OUTGOING_QUEUE_MAX_WAITING && counts.dropped == EXCESS);
    assert_true(counts.queued == 0 && outgoing_queue_is_empty(bag));
    outgoing_queue_destroy(bag);
}

static void only_the_latest_retained_value_goes_out(void **state G_GNUC_UNUSED)
{
    struct outgoing_queue *bag = outgoing_queue_create();
    assert_true(outgoing_queue_put(bag, "state", "starting", true));
    assert_true(outgoing_queue_put(bag, "state", "running", true));
    for (int connection = 0; connection < 2; connection++) {
        assert_string_equal(outgoing_queue_take(bag)->payload, "running");
        outgoing_queue_on_receipt(bag, 0);
        assert_false(outgoing_queue_put(bag, "state", "running", true));
        assert_true(outgoing_queue_is_empty(bag));
        outgoing_queue_start_over(bag);
    }
    outgoing_queue_destroy(bag);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lost_connection_loses_only_what_overflows),
        cmocka_unit_test(only_the_latest_retained_value_goes_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
