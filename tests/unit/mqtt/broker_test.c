#include "features/mqtt/broker.h"

#include <glib.h>
#include <unistd.h>

#include "support/unit.h"

static void addresses_are_read_as_people_write_them(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"mqtt://broker.example", "broker.example 1883 plain"},
        {" MQTTS://broker.example/ ", "broker.example 8883 TLS"},
        {"broker.example:1884", "broker.example 1884 plain"},
        {"192.0.2.1", "192.0.2.1 1883 plain"},
        {"ssl://[2001:db8::1]:99", "2001:db8::1 99 TLS"},
        {"tcp://my_broker", "my_broker 1883 plain"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct error err;
        struct mqtt_broker *broker =
            mqtt_broker_create(&(struct mqtt_options){cases[i][0], .topic = "home/sdr/"}, &err);
        assert_non_null(broker);
        g_autofree char *read = g_strdup_printf("%s %d %s", broker->host, broker->port,
                                                broker->has_tls ? "TLS" : "plain");
        assert_string_equal(read, cases[i][1]);
        assert_string_equal(broker->status_topic, "home/sdr/status");
        mqtt_broker_destroy(broker);
    }
}

static void a_refusal_names_the_setting_and_no_password(void **state G_GNUC_UNUSED)
{
    static const struct {
        struct mqtt_options options;
        const char *part;
    } cases[] = {
        {{.broker = "mqtt://me:secret@h"}, "mqtt_password_file"},
        {{.broker = "mqtt://h:1883,user=me,pass=secret"}, "mqtt_broker"},
        {{.broker = "ws://h"}, "mqtt_broker"},
        {{.broker = "h:0"}, "mqtt_broker"},
        {{.broker = "h:65536"}, "mqtt_broker"},
        {{.broker = "mqtt://"}, "mqtt_broker"},
        {{.broker = "mqtt://h/home"}, "mqtt_topic"},
        {{"h", .topic = "home/#"}, "mqtt_topic"},
        {{"h", .topic = "/"}, "mqtt_topic"},
        {{"h", .password_file = "/dev/null"}, "needs mqtt_username"},
        {{"h", .username = "me", .password_file = "/dev/null"}, "is empty"},
        {{"h", .username = "me", .password_file = "/"}, "mqtt_password_file: cannot read"},
        {{"h", .ca_file = "/dev/null"}, "mqtts://"},
        {{"mqtts://h", .ca_file = "/dev/null"}, "not a PEM file"},
        {{"mqtts://h", .key = "/dev/null"}, "together"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct error err;
        assert_null(mqtt_broker_create(&cases[i].options, &err));
        assert_contains(err.text, cases[i].part);
        assert_null(strstr(err.text, "secret"));
    }
}

static void any_editor_can_write_the_password(void **state G_GNUC_UNUSED)
{
    static const char *const texts[] = {"a b ", "a b \n", "\xef\xbb\xbf\r\na b \r\n\r\n"};
    g_autofree char *path = NULL;
    close(g_file_open_tmp(NULL, &path, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        assert_true(g_file_set_contents(path, texts[i], -1, NULL));
        g_autofree char *password = NULL;
        struct error err;
        assert_true(
            mqtt_broker_password(&(struct mqtt_broker){.password_file = path}, &password, &err));
        assert_string_equal(password, "a b ");
    }
    unlink(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_are_read_as_people_write_them),
        cmocka_unit_test(a_refusal_names_the_setting_and_no_password),
        cmocka_unit_test(any_editor_can_write_the_password),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
