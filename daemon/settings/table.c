#include "settings/table.h"

#include <string.h>

#include "settings/settings.h"

static void add_group(GArray *table, const struct setting_group *group)
{
    static const char *const value_names[] = {[SETTING_TEXT] = "NAME",
                                              [SETTING_PATH] = "FILE",
                                              [SETTING_SOURCE] = "SOURCE",
                                              [SETTING_LISTEN] = "ADDRESS:PORT",
                                              [SETTING_HZ] = "HZ",
                                              [SETTING_SECONDS] = "SECONDS",
                                              [SETTING_NUMBER] = "N",
                                              [SETTING_FRACTION] = "FRACTION",
                                              [SETTING_GAIN] = "DB",
                                              [SETTING_COUNT] = "N",
                                              [SETTING_CHOICE] = "NAME",
                                              [SETTING_HOSTS] = "LIST",
                                              [SETTING_ORIGINS] = "LIST",
                                              [SETTING_NETWORKS] = "LIST",
                                              [SETTING_SWEEP] = "START:STOP:BIN"};
    for (const struct setting *given = group->rows; given->key; given++) {
        struct setting row = *given;
        row.group = group;
        g_autofree char *flag = g_strdelimit(g_strdup(row.key), "_", '-');
        if (!row.flag && row.type != SETTING_LIST)
            row.flag = g_intern_string(flag);
        g_autofree char *unit = row.unit ? g_ascii_strup(row.unit, -1) : NULL;
        if (!row.value_name)
            row.value_name =
                row.type == SETTING_NUMBER && unit ? g_intern_string(unit) : value_names[row.type];
        g_array_append_val(table, row);
    }
}

struct setting *setting_table_create(const struct setting_group *const *groups)
{
    GArray *table = g_array_new(true, true, sizeof(struct setting));
    add_group(table, &receiver_setting_group);
    add_group(table, &server_setting_group);
    for (; groups && *groups; groups++)
        add_group(table, *groups);
    return (struct setting *)(void *)g_array_free(table, false);
}

const struct setting *setting_find(const struct setting *table, enum setting_scope scope,
                                   const char *key)
{
    for (const struct setting *setting = table; setting->key; setting++)
        if (setting->scope == scope && strcmp(setting->key, key) == 0)
            return setting;
    return NULL;
}

bool setting_is_text_list(const struct setting *setting)
{
    return setting->type == SETTING_HOSTS || setting->type == SETTING_ORIGINS ||
           setting->type == SETTING_NETWORKS;
}
