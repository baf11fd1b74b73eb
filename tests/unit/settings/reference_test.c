#include "support/unit.h"

#include <stdio.h>

#include "settings/help.h"
#include "settings/value.h"

static void the_manual_holds_the_current_tables(void **state)
{
    (void)state;
    g_autofree char *manual = NULL;
    assert_true(g_file_get_contents(PROJECT_FOLDER "/docs/settings.md", &manual, NULL, NULL));

    for (enum setting_scope scope = SCOPE_DAEMON; scope <= SCOPE_RECEIVER; scope++) {
        g_autofree char *table = help_reference(scope);
        g_autofree char *paragraph = g_strconcat("\n\n", table, "\n", NULL);
        if (!strstr(manual, paragraph)) {
            fputs(paragraph, stdout);
            fail_msg("docs/settings.md is stale: paste in the table above");
        }
    }
}

static void every_default_is_valid_and_normal(void **state)
{
    (void)state;
    for (const struct setting *setting = setting_table; setting->key; setting++) {
        assert_true(!setting->initial != !setting->unset_means);
        assert_true(setting->flag || setting->is_live);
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
        cmocka_unit_test(the_manual_holds_the_current_tables),
        cmocka_unit_test(every_default_is_valid_and_normal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
