#include "settings/flags.h"

static void add(GArray *flags, struct command_option option, const struct setting *setting)
{
    struct flag flag = {option, setting};
    g_array_append_val(flags, flag);
}

static bool takes(const struct command_spec *spec, const struct setting *setting)
{
    return spec->takes_all_settings ||
           (spec->setting_keys && g_strv_contains(spec->setting_keys, setting->key));
}

GArray *flags_of(const struct command_spec *spec, const struct setting *table)
{
    GArray *flags = g_array_new(false, false, sizeof(struct flag));
    if (spec->takes_all_settings)
        add(flags, (struct command_option){"config", "FILE", "Settings in JSON; flags win"}, NULL);
    for (const struct command_option *option = spec->options; option && option->name; option++)
        add(flags, *option, NULL);
    for (const struct setting *setting = table; setting->key; setting++)
        if (setting->flag && takes(spec, setting))
            add(flags, (struct command_option){setting->flag, setting->value_name, setting->help},
                setting);
    add(flags, (struct command_option){"help", NULL, "Show this help"}, NULL);
    return flags;
}
