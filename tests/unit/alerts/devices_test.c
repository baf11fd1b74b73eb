#include "support/unit.h"

#include "base/json.h"
#include "features/alerts/home_assistant/devices.h"
#include "features/alerts/home_assistant/fields.h"

static void each_field_has_its_class_unit_and_label(void **state)
{
    (void)state;
    static const char *const cases[][4] = {
        {"temperature_1_F", "temperature", "°F", "Temperature 1"},
        {"humidity_2", "humidity", "%", "Humidity 2"},
        {"wind_avg_mi_h", "wind_speed", "mph", "Wind avg"},
        {"rain_rate_mm_h", "precipitation_intensity", "mm/h", "Rain rate"},
        {"rain_in", "precipitation", "in", "Rain"},
        {"pressure_PSI", "pressure", "psi", "Pressure"},
        {"battery_mV", "voltage", "mV", "Battery"},
        {"total_kWh", "energy", "kWh", "Total"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(cJSON) values = cJSON_CreateObject();
        struct field_kind kind;
        assert_true(field_kind_of(cJSON_AddNumberToObject(values, cases[i][0], 1), &kind));
        assert_string_equal(kind.device_class, cases[i][1]);
        assert_string_equal(kind.unit, cases[i][2]);
        g_autofree char *label = field_label(cases[i][0], &kind);
        assert_string_equal(label, cases[i][3]);
    }
}

static void append(void *topic, void *payload, void *text)
{
    g_string_append_printf(text, "%s %s\n", (char *)topic, (char *)payload);
}

static char *messages_of(bool has_messages)
{
    g_autofree char *text = g_strdelimit(
        g_strdup("{'id': 7, 'name': 'Door', 'state': 'active', 'last_seen': 0, 'count': 3,"
                 " 'level_dbfs': -20, 'frequency_hz': 1e8, 'identity': {'model': 'Acme', 'id': 1},"
                 " 'values': {'id': 424242, 'code': 'private', 'closed': 1, 'battery_ok': 0.1,"
                 "            'a/#}}': 5, 'rows': [1]}}"),
        "'", '"');
    g_autoptr(cJSON) emitter = cJSON_Parse(text);
    struct device_names names = device_names_create("a/b", "a/b/status", "roof.main");
    g_autoptr(GHashTable) messages = device_of_emitter(&names, emitter, has_messages);
    GString *all = g_string_new(NULL);
    g_hash_table_foreach(messages, append, all);
    device_names_clear(&names);
    return g_string_free(all, false);
}

static void only_readings_are_published_unless_messages_are_allowed(void **state)
{
    (void)state;
    g_autofree char *usual = messages_of(false), *full = messages_of(true);
    assert_contains(usual, "\"binary_closed\":\"OFF\"");
    assert_contains(usual, "\"binary_battery_ok\":\"ON\"");
    assert_contains(usual, "homeassistant/binary_sensor/spectrumd_roof_main_");
    assert_false(strstr(usual, "Acme") || strstr(usual, "private") || strstr(usual, "424242"));
    assert_contains(full, "\"model\":\"Acme\"");
    assert_contains(full, "\"code\":\"private\"");
    assert_false(strchr(full, '#') || strstr(full, "rows"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_field_has_its_class_unit_and_label),
        cmocka_unit_test(only_readings_are_published_unless_messages_are_allowed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
