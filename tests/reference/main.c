/* Usage: write_reference FOLDER [--check]
 * Writes the reference pages of settings, commands and metrics, or checks that they are current. */
#include <stdio.h>

#include "app/feature.h"
#include "app/routes.h"
#include "cli/commands.h"
#include "features/list.h"
#include "settings/value.h"

static void append_setting(GString *page, const struct setting *setting)
{
    static const char *const changes[] = {
        [SETTING_BY_RELOAD] = "reload", [SETTING_BY_API] = "API", [SETTING_BY_RESTART] = "restart"};
    g_autofree char *flag =
        setting->flag ? g_strdup_printf(" `--%s`", setting->flag) : g_strdup("");
    g_autofree char *initial = setting->initial ? g_strdup_printf("`%s`", setting->initial)
                                                : g_strdup(setting->unset_means);
    g_autofree char *values =
        setting->type == SETTING_SWITCH ? g_strdup("") : value_describe(setting);
    g_string_append_printf(page, "| `%s%s`%s | %s | %s%s | %s%s%s%s |\n",
                           setting->scope == SCOPE_RECEIVER ? "*." : "", setting->key, flag,
                           initial, changes[setting->change], setting->is_private ? ", hidden" : "",
                           setting->help, *values ? " (" : "", values, *values ? ")" : "");
}

static void write_settings(GString *page, const struct setting *table)
{
    g_string_append(
        page, "# Settings\n\n"
              "[Configuration](../configuration.md) says how to set these. A key that begins with "
              "`*.` goes under\n"
              "`receivers.ID`. The third column says what can change a setting while the daemon "
              "runs: the API or a\n"
              "reload, only a reload, or only a restart. Guests do not see a hidden setting.\n");
    for (const struct setting *setting = table; setting->key; setting++) {
        if (setting == table || setting->group != setting[-1].group)
            g_string_append_printf(
                page,
                "\n## %s\n\n| Key and flag | Default | Change | Meaning |\n|---|---|---|---|\n",
                setting->group->title);
        append_setting(page, setting);
    }
}

static void append_command(GString *page, const struct command_spec *spec,
                           const struct setting *table)
{
    g_string_append_printf(page, "\n## spectrumd%s%s%s%s\n\n%s%s\n\n", *spec->name ? " " : "",
                           spec->name, spec->operand ? " " : "", spec->operand ? spec->operand : "",
                           spec->summary, g_str_has_suffix(spec->summary, ".") ? "" : ".");
    g_autoptr(GArray) flags = flags_of(spec, table);
    g_autoptr(GString) settings = g_string_new(NULL);
    for (guint i = 0; i < flags->len; i++) {
        const struct flag *flag = &g_array_index(flags, struct flag, i);
        const struct command_option *option = &flag->option;
        if (flag->setting)
            g_string_append_printf(settings, " `--%s`", option->name);
        else if (!g_str_equal(option->name, "help"))
            g_string_append_printf(page, "- `%s%s%s%s`: %s\n", option->name[1] ? "--" : "-",
                                   option->name, option->value_name ? " " : "",
                                   option->value_name ? option->value_name : "", option->help);
    }
    if (settings->len > 0)
        g_string_append_printf(page, "- [Settings](settings.md):%s\n",
                               spec->takes_all_settings ? " all" : settings->str);
}

static void write_commands(GString *page, const struct setting *table)
{
    g_string_append(page, "# Commands\n\n"
                          "Each command takes `--help`. It exits with status 2 after a wrong flag, "
                          "and with 1 after any other\n"
                          "failure.\n");
    append_command(page, &serve_command.spec, table);
    g_autoptr(GPtrArray) commands = commands_list();
    for (guint i = 0; i < commands->len; i++)
        append_command(page, &((const struct command *)commands->pdata[i])->spec, table);
}

static void append_metrics(GString *page, const struct metric *metric)
{
    for (; metric && metric->name; metric++) {
        g_autofree char *labels = g_strjoin(",", metric->labels[0], metric->labels[1], NULL);
        g_string_append_printf(page, "| `%s%s%s%s` | %s |\n", metric->name, *labels ? "{" : "",
                               labels, *labels ? "}" : "", metric->help);
    }
}

static void write_metrics(GString *page, const struct setting *table G_GNUC_UNUSED)
{
    static const char head[] = "| Metric | Meaning |\n|---|---|\n";
    g_string_append_printf(page,
                           "# Metrics\n\n"
                           "[`/metrics`](../monitoring.md) gives each of these with the prefix "
                           "`spectrumd_`. Those that end in\n"
                           "`_total` are counters, and the rest are gauges.\n\n## The daemon\n\n%s",
                           head);
    append_metrics(page, app_metrics);
    for (const struct feature *const *feature = feature_list; *feature; feature++)
        append_metrics(page, (*feature)->daemon.metrics);
    g_string_append_printf(page, "\n## Each receiver\n\nThese have the label `receiver`.\n\n%s",
                           head);
    append_metrics(page, receiver_metrics);
    for (const struct feature *const *feature = feature_list; *feature; feature++)
        append_metrics(page, (*feature)->receiver.metrics);
}

static const struct {
    const char *name;
    void (*write)(GString *page, const struct setting *table);
} pages[] = {{"settings.md", write_settings},
             {"commands.md", write_commands},
             {"metrics.md", write_metrics}};

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    g_autofree struct setting *table = features_setting_table(feature_list);
    bool ok = true;
    for (size_t i = 0; i < G_N_ELEMENTS(pages); i++) {
        g_autoptr(GString) page =
            g_string_new("<!-- Written by the build target `reference`. -->\n");
        pages[i].write(page, table);
        g_autofree char *path = g_build_filename(argv[1], pages[i].name, NULL);
        g_autofree char *old = NULL;
        if (g_file_get_contents(path, &old, NULL, NULL) && g_str_equal(old, page->str))
            continue;
        if (argc > 2 || !g_file_set_contents(path, page->str, -1, NULL)) {
            fprintf(stderr, "%s is stale: run cmake --build build --target reference\n", path);
            ok = false;
        }
    }
    return !ok;
}
