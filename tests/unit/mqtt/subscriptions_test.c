#include "features/mqtt/subscriptions.h"

#include <glib.h>
#include <mqtt_protocol.h>

#include "support/unit.h"

static void count(void *context, const struct mqtt_incoming *message G_GNUC_UNUSED)
{
    ++*(unsigned *)context;
}

/* Filters are numbered from 1 as they are added. */
static void deliver(struct subscriptions *list, uint32_t filter, struct mosquitto_message message,
                    unsigned times)
{
    mosquitto_property *properties = NULL;
    mosquitto_property_add_varint(&properties, MQTT_PROP_SUBSCRIPTION_IDENTIFIER, filter);
    for (unsigned i = 0; i < times; i++)
        subscriptions_deliver(list, &message, properties);
    mosquitto_property_free_all(&properties);
}

static void a_flood_mutes_only_its_own_filter(void **state G_GNUC_UNUSED)
{
    const unsigned many = 50 * MQTT_FLOOD_MESSAGES_PER_S;
    unsigned descriptions = 0, others = 0;
    char flooded_topic[] = "sites/rogue/site", other_topic[] = "sites/roof/status";
    struct subscriptions *list = subscriptions_create();
    struct mqtt_subscription *wide = subscriptions_add(
        list, &(struct mqtt_subscriber){"sites/+/site", 10, false, count, &descriptions});
    struct mqtt_subscription *other =
        subscriptions_add(list, &(struct mqtt_subscriber){other_topic, 10, false, count, &others});

    deliver(list, 1, (struct mosquitto_message){.topic = flooded_topic, .retain = true}, many);
    assert_int_equal(descriptions, many);
    deliver(list, 1, (struct mosquitto_message){.topic = flooded_topic}, many);
    assert_in_range(descriptions, many + MQTT_FLOOD_MESSAGES_PER_S, 2 * many - 1);
    deliver(list, 2, (struct mosquitto_message){.topic = other_topic}, 3);
    assert_int_equal(others, 3);
    assert_true(subscription_is_muted(wide) && !subscription_is_muted(other));
    subscriptions_destroy(list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_flood_mutes_only_its_own_filter)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
