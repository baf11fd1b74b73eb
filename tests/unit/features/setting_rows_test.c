#include "support/unit.h"

#include "settings/value.h"
#include "support/setting_table.h"

static void every_default_is_valid_and_normal(void **state)
{
    (void)state;
    for (const struct setting *setting = whole_setting_table(); setting->key; setting++) {
        assert_true(!setting->initial != !setting->unset_means);
        assert_true(setting->flag || setting->change == SETTING_BY_API);
        if (!setting->initial)
            continue;
        struct error err;
        g_autoptr(cJSON) initial = cJSON_Parse(setting->initial);
        g_autoptr(cJSON) normal = value_read(setting, initial, setting->key, &err);
        if (!cJSON_Compare(initial, normal, true))
            fail_msg("%s has a bad default", setting->key);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_default_is_valid_and_normal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
