#include "features/mqtt/outgoing_queue.h"

#include <glib.h>
#include <stdlib.h>

#include "support/unit.h"

static void put_number(struct outgoing_queue *queue, int number)
{
    g_autofree char *payload = g_strdup_printf("%d", number);
    outgoing_queue_put(queue, "event", payload, false);
}

static void a_lost_connection_loses_only_what_overflows(void **state G_GNUC_UNUSED)
{
    enum {
        EXCESS = 7,
        COUNT = OUTGOING_QUEUE_MAX_WAITING + EXCESS
    };
    struct outgoing_queue *queue = outgoing_queue_create();
    for (int i = 0; i < COUNT; i++)
        put_number(queue, i);
    int in_flight = 0;
    while (outgoing_queue_take(queue))
        in_flight++;
    assert_int_equal(in_flight, OUTGOING_QUEUE_MAX_IN_FLIGHT);
    assert_int_equal(outgoing_queue_get_counts(queue).queued, OUTGOING_QUEUE_MAX_WAITING);

    outgoing_queue_requeue(queue);
    for (int i = EXCESS; i < COUNT; i++) {
        struct mqtt_message *message = outgoing_queue_take(queue);
        assert_int_equal(strtol(message->payload, NULL, 10), i);
        message->id = i;
        assert_false(outgoing_queue_is_empty(queue));
        outgoing_queue_on_ack(queue, i);
    }
    struct outgoing_queue_counts counts = outgoing_queue_get_counts(queue);
    assert_true(counts.sent == OUTGOING_QUEUE_MAX_WAITING && counts.dropped == EXCESS);
    assert_true(counts.queued == 0 && outgoing_queue_is_empty(queue));
    outgoing_queue_destroy(queue);
}

static void only_the_latest_retained_value_goes_out(void **state G_GNUC_UNUSED)
{
    struct outgoing_queue *queue = outgoing_queue_create();
    assert_true(outgoing_queue_put(queue, "state", "starting", true));
    assert_true(outgoing_queue_put(queue, "state", "running", true));
    for (int connection = 0; connection < 2; connection++) {
        assert_string_equal(outgoing_queue_take(queue)->payload, "running");
        outgoing_queue_on_ack(queue, 0);
        assert_false(outgoing_queue_put(queue, "state", "running", true));
        assert_true(outgoing_queue_is_empty(queue));
        outgoing_queue_requeue(queue);
    }
    outgoing_queue_destroy(queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lost_connection_loses_only_what_overflows),
        cmocka_unit_test(only_the_latest_retained_value_goes_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
