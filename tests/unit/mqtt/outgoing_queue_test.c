#include "features/mqtt/outgoing_queue.h"

#include <glib.h>
#include <string.h>

#include "support/unit.h"

static bool put(struct outgoing_queue *queue, const char *text, enum mqtt_delivery delivery)
{
    return outgoing_queue_put(
        queue, &(struct mqtt_outgoing){"topic", text, strlen(text) + 1, .delivery = delivery});
}

static const char *text_of(const struct mqtt_message *message)
{
    return g_bytes_get_data(message->payload, NULL);
}

static void put_number(struct outgoing_queue *queue, int number)
{
    g_autofree char *payload = g_strdup_printf("%d", number);
    put(queue, payload, MQTT_QUEUED);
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
        assert_int_equal(g_ascii_strtoll(text_of(message), NULL, 10), i);
        message->id = i;
        assert_false(outgoing_queue_is_empty(queue));
        outgoing_queue_on_ack(queue, i, true);
    }
    struct outgoing_queue_counts counts = outgoing_queue_get_counts(queue);
    assert_true(counts.sent == OUTGOING_QUEUE_MAX_WAITING && counts.dropped == EXCESS);
    assert_true(counts.queued == 0 && outgoing_queue_is_empty(queue));
    outgoing_queue_destroy(queue);
}

static void only_the_latest_retained_value_goes_out(void **state G_GNUC_UNUSED)
{
    struct outgoing_queue *queue = outgoing_queue_create();
    assert_true(put(queue, "starting", MQTT_RETAINED));
    assert_true(put(queue, "running", MQTT_RETAINED));
    for (int connection = 0; connection < 2; connection++) {
        assert_string_equal(text_of(outgoing_queue_take(queue)), "running");
        outgoing_queue_on_ack(queue, 0, true);
        assert_false(put(queue, "running", MQTT_RETAINED));
        assert_true(outgoing_queue_is_empty(queue));
        outgoing_queue_requeue(queue);
    }
    outgoing_queue_destroy(queue);
}

static void note_outcome(void *outcomes, unsigned long long tag, bool is_taken)
{
    g_string_append_printf(outcomes, "%llu%c", tag, is_taken ? '+' : '-');
}

static void a_sender_hears_once_what_became_of_each(void **state G_GNUC_UNUSED)
{
    struct outgoing_queue *queue = outgoing_queue_create();
    g_autoptr(GString) outcomes = g_string_new("");
    for (unsigned tag = 1; tag <= 3; tag++)
        outgoing_queue_put(queue, &(struct mqtt_outgoing){"topic", "", 0, MQTT_QUEUED, note_outcome,
                                                          outcomes, tag});
    outgoing_queue_take(queue);
    outgoing_queue_requeue(queue);
    outgoing_queue_report(queue);
    assert_string_equal(outcomes->str, "");

    outgoing_queue_take(queue)->id = 1;
    outgoing_queue_take(queue)->id = 2;
    assert_null(outgoing_queue_on_ack(queue, 1, true));
    g_autofree char *refused = outgoing_queue_on_ack(queue, 2, false);
    assert_string_equal(refused, "topic");
    for (int i = 0; i < OUTGOING_QUEUE_MAX_WAITING; i++)
        put_number(queue, i);
    outgoing_queue_report(queue);
    assert_string_equal(outcomes->str, "1+2-3-");
    assert_int_equal(outgoing_queue_get_counts(queue).dropped, 2);
    outgoing_queue_destroy(queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lost_connection_loses_only_what_overflows),
        cmocka_unit_test(only_the_latest_retained_value_goes_out),
        cmocka_unit_test(a_sender_hears_once_what_became_of_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
