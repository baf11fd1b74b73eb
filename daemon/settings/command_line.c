#include "settings/command_line.h"

#include <math.h>
#include <string.h>

#include "settings/layer.h"
#include "settings/nearest.h"
#include "settings/value.h"

struct parser {
    const struct command_spec *spec;
    const GArray *flags;
    char **first, **next, **end;
    struct command_line *line;
};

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

static const struct flag *find_flag(const struct parser *parser, const char *name)
{
    for (guint i = 0; i < parser->flags->len; i++) {
        const struct flag *flag = &g_array_index(parser->flags, struct flag, i);
        if (g_str_equal(flag->option.name, name))
            return flag;
    }
    return NULL;
}

static bool refuse_unknown_flag(const struct parser *parser, const char *typed, struct error *err)
{
    bool takes_letters = parser->spec->options && !parser->spec->options->name[1];
    if (takes_letters && typed[1] != '-')
        return error_set(err, ERROR_USAGE, "unknown flag in %.60s (see --help)", typed);
    const char *bare = typed + strspn(typed, "-");
    struct nearest nearest = {.typed = g_str_has_prefix(bare, "no-") ? bare + 3 : bare};
    for (guint i = 0; i < parser->flags->len; i++) {
        const struct flag *flag = &g_array_index(parser->flags, struct flag, i);
        if (flag->option.name[1])
            nearest_offer(&nearest, flag->option.name, flag->option.name);
        if (flag->setting)
            nearest_offer(&nearest, flag->setting->key, flag->option.name);
    }
    /* The letters of rtl_sdr, rtl_power and most programs. */
    static const char *const habits[][2] = {
        {"f", "frequency"}, {"s", "rate"},   {"g", "gain"},    {"p", "ppm"},     {"d", "source"},
        {"T", "bias-tee"},  {"c", "config"}, {"v", "version"}, {"V", "version"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(habits); i++)
        if (bare[0] == habits[i][0][0] && !g_ascii_isalpha(bare[1]) &&
            find_flag(parser, habits[i][1]))
            nearest.name = habits[i][1];
    return error_set(err, ERROR_USAGE, "unknown flag %.60s%s%s (see --help%s)", typed,
                     nearest.name ? "; the nearest is --" : "", nearest.name ? nearest.name : "",
                     parser->spec->takes_all_settings ? "-all" : "");
}

static cJSON *read_setting(const struct setting *setting, const char *text, struct error *err)
{
    g_autoptr(cJSON) given = cJSON_CreateString(text);
    g_autofree char *name = g_strconcat("--", setting->flag, NULL);
    return value_read(setting, given, name, err);
}

/* Nobody means 433.92 Hz, or 2.4 samples a second. */
static bool lacks_prefix(const struct setting *setting, const char *text, double hz)
{
    double least_hz = g_str_equal(setting->key, "frequency_hz")     ? 10e3
                      : g_str_equal(setting->key, "sample_rate_hz") ? 100
                                                                    : 0;
    return hz > 0 && hz < least_hz && hz != floor(hz) && !text[strspn(text, "0123456789.,")];
}

static bool store_setting(cJSON *settings, const struct setting *setting, const char *text,
                          struct error *err)
{
    g_autoptr(cJSON) value = read_setting(setting, text, err);
    if (!value)
        return error_set(err, ERROR_USAGE, "%s", err->text);
    if (lacks_prefix(setting, text, cJSON_GetNumberValue(value)))
        return error_set(err, ERROR_USAGE,
                         "--%s: %s is in hertz; write %sM for megahertz, or %sHz if you mean it",
                         setting->flag, text, text, text);

    cJSON *earlier = layer_member(settings, setting->key);
    if (cJSON_IsArray(earlier))
        while (value->child)
            cJSON_AddItemToArray(earlier, cJSON_DetachItemFromArray(value, 0));
    else
        layer_put(settings, setting->key, g_steal_pointer(&value));
    return true;
}

static bool store(struct parser *parser, const struct flag *flag, const char *text,
                  struct error *err)
{
    if (flag->setting)
        return store_setting(parser->line->settings, flag->setting, text, err);
    if (parser->spec->takes_all_settings && g_str_equal(flag->option.name, "config"))
        parser->line->config_path = text;
    else
        layer_put(parser->line->options, flag->option.name, cJSON_CreateString(text));
    return true;
}

/* Whether the next argument is a switch's value, as in `--bias-tee off` or `--direct-sampling i`.
 */
static bool next_is_value_of(const struct parser *parser, const struct setting *setting)
{
    struct error ignored;
    g_autoptr(cJSON) value =
        parser->next < parser->end ? read_setting(setting, *parser->next, &ignored) : NULL;
    return value != NULL;
}

static bool parse_switch(struct parser *parser, const struct flag *flag, bool is_on,
                         const char *attached, struct error *err)
{
    if (attached && !(is_on && flag->setting))
        return error_set(err, ERROR_USAGE, "--%s%s takes no value", is_on ? "" : "no-",
                         flag->option.name);
    if (!flag->setting) {
        layer_put(parser->line->options, flag->option.name, cJSON_CreateBool(is_on));
        return true;
    }
    if (is_on && !attached && next_is_value_of(parser, flag->setting))
        attached = *parser->next++;
    const char *implied = is_on ? "on" : "off";
    return store(parser, flag, attached ? attached : implied, err);
}

static bool parse_valued(struct parser *parser, const struct flag *flag, const char *attached,
                         struct error *err)
{
    /* One dash may start a value: a negative number, or stdin. */
    if (!attached && parser->next < parser->end && !g_str_has_prefix(*parser->next, "--"))
        attached = *parser->next++;
    if (!attached || (!*attached && !flag->setting))
        return error_set(err, ERROR_USAGE, "--%s needs a value: --%s %s", flag->option.name,
                         flag->option.name, flag->option.value_name);
    return store(parser, flag, attached, err);
}

static bool parse_flag(struct parser *parser, const char *argument, struct error *err)
{
    const char *equals = strchr(argument, '=');
    const char *attached = equals ? equals + 1 : NULL;
    g_autofree char *typed = g_strndup(argument, strcspn(argument, "="));

    const struct flag *flag = g_str_has_prefix(typed, "--") ? find_flag(parser, typed + 2) : NULL;
    if (flag)
        return flag->option.value_name ? parse_valued(parser, flag, attached, err)
                                       : parse_switch(parser, flag, true, attached, err);
    flag = g_str_has_prefix(typed, "--no-") ? find_flag(parser, typed + 5) : NULL;
    if (flag && !flag->option.value_name)
        return parse_switch(parser, flag, false, attached, err);
    if (flag && !attached && flag->setting && flag->setting->type == SETTING_LIST) {
        layer_put(parser->line->settings, flag->setting->key, cJSON_CreateArray());
        return true;
    }
    return refuse_unknown_flag(parser, typed, err);
}

static const struct flag *find_letter(const struct parser *parser, char letter)
{
    return find_flag(parser, (const char[]){letter, '\0'});
}

/* "-1P", "-g30" and "-g 30". */
static bool parse_letters(struct parser *parser, const char *argument, struct error *err)
{
    for (const char *rest = argument + 1; *rest;) {
        const struct flag *flag = find_letter(parser, *rest++);
        if (!flag)
            return refuse_unknown_flag(parser, argument, err);
        if (!flag->option.value_name) {
            layer_put(parser->line->options, flag->option.name, cJSON_CreateTrue());
            continue;
        }
        if (!*rest && parser->next == parser->end)
            return error_set(err, ERROR_USAGE, "-%s needs a value: -%s %s", flag->option.name,
                             flag->option.name, flag->option.value_name);
        return store(parser, flag, *rest ? rest : *parser->next++, err);
    }
    return true;
}

static bool parse_operand(struct parser *parser, const char *argument, struct error *err)
{
    /* After a flag, a word that names no file is more likely the rest of that flag's value. */
    bool is_source = parser->spec->takes_all_settings;
    bool is_stray = is_source && parser->next - 1 != parser->first &&
                    !g_file_test(argument, G_FILE_TEST_EXISTS);
    if (!parser->spec->operand || parser->line->operand || is_stray)
        return error_set(
            err, ERROR_USAGE,
            "unexpected argument \"%s\"; a value with spaces needs quotes (see --help)", argument);
    parser->line->operand = argument;
    return true;
}

static bool store_operand_as_source(struct command_line *line, struct error *err)
{
    if (layer_member(line->settings, "source"))
        return error_set(err, ERROR_USAGE, "give either %s or --source, not both", line->operand);
    if (g_str_has_suffix(line->operand, ".json"))
        return error_set(err, ERROR_USAGE, "a file of settings goes after --config");
    return store_setting(line->settings, setting_find(line->table, SCOPE_RECEIVER, "source"),
                         line->operand, err);
}

static bool parse_arguments(struct parser *parser, struct error *err)
{
    bool takes_flags = true;
    while (parser->next < parser->end) {
        const char *argument = *parser->next++;
        bool is_flag = takes_flags && argument[0] == '-' && argument[1];
        bool ok = true;
        if (is_flag && g_str_equal(argument, "--"))
            takes_flags = false;
        else if (!is_flag)
            ok = parse_operand(parser, argument, err);
        else if (find_letter(parser, argument[1]))
            ok = parse_letters(parser, argument, err);
        else
            ok = parse_flag(parser, argument, err);
        if (!ok)
            return false;
    }
    if (parser->spec->operand && parser->spec->operand[0] != '[' && !parser->line->operand)
        return error_set(err, ERROR_USAGE, "%s needs a %s (see --help)", parser->spec->name,
                         parser->spec->operand);
    return !parser->spec->takes_all_settings || !parser->line->operand ||
           store_operand_as_source(parser->line, err);
}

static bool has_flag(int argc, char **argv, const char *flag)
{
    for (int i = 0; i < argc && !g_str_equal(argv[i], "--"); i++)
        if (g_str_equal(argv[i], flag))
            return true;
    return false;
}

bool command_line_parse(const struct command_spec *spec, const struct setting *table, int argc,
                        char **argv, struct command_line *line, struct error *err)
{
    *line = (struct command_line){
        .table = table,
        .wants_all_help = has_flag(argc, argv, "--help-all"),
        .settings = cJSON_CreateObject(),
        .options = cJSON_CreateObject(),
    };
    line->wants_help =
        line->wants_all_help || has_flag(argc, argv, "--help") || has_flag(argc, argv, "-h");
    g_autoptr(GArray) flags = flags_of(spec, table);
    struct parser parser = {spec, flags, argv, argv, argv + argc, line};
    return line->wants_help || parse_arguments(&parser, err);
}

void command_line_clear(struct command_line *line)
{
    cJSON_Delete(line->settings);
    cJSON_Delete(line->options);
    *line = (struct command_line){0};
}

const char *command_line_value(const struct command_line *line, const char *name)
{
    return cJSON_GetStringValue(layer_member(line->options, name));
}

bool command_line_switch(const struct command_line *line, const char *name)
{
    return cJSON_IsTrue(layer_member(line->options, name));
}
