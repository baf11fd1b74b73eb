/* --help. */
#include <string.h>

#include "settings/command_line.h"
#include "settings/value.h"

enum {
    HELP_COLUMN = 28,
    LINE_COLUMNS = 80,
};

static char *flag_synopsis(const struct flag *flag)
{
    const struct command_option *option = &flag->option;
    const char *dashes = option->name[1] ? "--" : "-";
    bool is_list = flag->setting && flag->setting->type == SETTING_LIST;
    if (option->value_name)
        return g_strconcat(dashes, is_list ? "[no-]" : "", option->name, " ", option->value_name,
                           NULL);
    return g_strconcat(dashes, flag->setting ? "[no-]" : "", option->name, NULL);
}

/* As it would be typed after the flag. */
static char *default_text(const struct setting *setting)
{
    g_autoptr(cJSON) initial = cJSON_Parse(setting->initial);
    if (!initial)
        return g_strdup(setting->unset_means);
    if (cJSON_IsBool(initial))
        return g_strdup(cJSON_IsTrue(initial) ? "on" : "off");
    if (cJSON_IsArray(initial))
        return g_strdup("none");
    return g_strdup(cJSON_IsString(initial) ? initial->valuestring : setting->initial);
}

static char *flag_help(const struct flag *flag)
{
    if (!flag->setting)
        return g_strdup(flag->option.help);
    enum setting_type type = flag->setting->type;
    bool values_are_plain =
        type == SETTING_SWITCH || type == SETTING_AUTO_SWITCH || type == SETTING_HZ;
    g_autofree char *values = values_are_plain ? g_strdup("") : value_describe(flag->setting);
    g_autofree char *initial = default_text(flag->setting);
    return g_strdup_printf("%s (%s%sdefault: %s)", flag->option.help, values, *values ? "; " : "",
                           initial);
}

static void print_flag(const struct flag *flag, FILE *stream)
{
    g_autofree char *synopsis = flag_synopsis(flag);
    g_autofree char *help = flag_help(flag);
    g_auto(GStrv) words = g_strsplit(help, " ", -1);

    int column = fprintf(stream, "  %s", synopsis);
    for (char **word = words; *word; word++) {
        bool needs_new_line = word == words ? column + 1 >= HELP_COLUMN
                                            : column + 1 + (int)strlen(*word) > LINE_COLUMNS;
        if (needs_new_line) {
            fputc('\n', stream);
            column = 0;
        }
        column += fprintf(stream, "%*s%s", MAX(HELP_COLUMN - column, 1), "", *word);
    }
    fputc('\n', stream);
}

void command_line_print_help(const struct command_spec *spec, const struct setting *table,
                             FILE *stream)
{
    fprintf(stream, "Usage: spectrumd %s%s%s%s[flags]\n\n%s\n\nFlags:\n", spec->name,
            *spec->name ? " " : "", spec->operand ? spec->operand : "", spec->operand ? " " : "",
            spec->summary);
    g_autoptr(GArray) flags = flags_of(spec, table);
    bool takes_frequencies = false;
    for (guint i = 0; i < flags->len; i++) {
        const struct flag *flag = &g_array_index(flags, struct flag, i);
        print_flag(flag, stream);
        takes_frequencies |= g_strcmp0(flag->option.value_name, "HZ") == 0;
    }
    if (takes_frequencies)
        fputs("\nHZ is a number of hertz, or text such as 433.92M, 250k or \"1.2 GHz\".\n", stream);
}
