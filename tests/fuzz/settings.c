/* Each way in which settings arrive. */
#include <string.h>

#include "base/ip_address.h"
#include "base/json.h"
#include "fuzz.h"
#include "settings/layered_config.h"
#include "support/setting_table.h"

static const struct command_spec serving = {
    .name = "",
    .takes_all_settings = true,
    .options =
        (const struct command_option[]){{"check-config", NULL, ""}, {"out", "FILE", ""}, {0}},
};

/* The flag keeps any input from choosing a folder to read. */
static struct layered_config *load(const char *config, size_t size, struct error *err)
{
    write_file("config.json", config, size);
    char *argv[] = {"--state-dir", ".", "--config", "config.json", NULL};
    struct command_line line = {0};
    g_assert_true(command_line_parse(&serving, whole_setting_table(), G_N_ELEMENTS(argv) - 1, argv,
                                     &line, err));
    struct layered_config *loaded = settings_load(&line, err);
    command_line_clear(&line);
    return loaded;
}

static void check_values(const struct settings *values)
{
    for (size_t i = 0; i < values->trusted_proxies.count; i++)
        g_object_unref(ip_network_parse(values->trusted_proxies.items[i]));
    g_assert_true(values->receiver_count >= 1);
    for (size_t i = 0; i < values->receiver_count; i++) {
        const struct receiver_settings *receiver = &values->receivers[i];
        g_assert_true(receiver->fft_size >= FFT_SIZE_MIN && receiver->fft_size <= FFT_SIZE_MAX);
        g_assert_true(receiver->fps > 0 && receiver->overlap >= 0 && receiver->overlap < 1);
    }
}

/* What the owner is shown must be JSON that may be sent back as a patch. Frees the config. */
static void check_config(struct layered_config *loaded, struct error *err)
{
    if (!succeeded(loaded, err))
        return;
    check_values(settings_values(loaded));
    g_autoptr(cJSON) shown = settings_to_json(settings_values(loaded), true);
    g_autofree char *text = cJSON_PrintUnformatted(shown);
    g_autoptr(cJSON) echo = json_parse(text, strlen(text), err);
    struct layered_config *next = echo ? settings_patch(loaded, echo, shown, err) : NULL;
    if (!next)
        g_error("%s", err->text);
    settings_free(next);
    settings_free(loaded);
}

void fuzz_config(const struct input *input)
{
    struct error err = {0};
    check_config(load(input->bytes, input->size, &err), &err);
}

void fuzz_saved(const struct input *input)
{
    struct error err = {0};
    write_file("saved-settings.json", input->bytes, input->size);
    check_config(load("{}", 2, &err), &err);
}

void fuzz_patch(const struct input *input)
{
    static struct layered_config *before;
    struct error err = {0};
    if (!before)
        before = load("{}", 2, &err);
    g_autoptr(cJSON) patch = json_parse(input->bytes, input->size, &err);
    if (!patch)
        return;
    g_autoptr(cJSON) in_force = settings_to_json(settings_values(before), true);
    struct layered_config *after = settings_patch(before, patch, in_force, &err);
    if (after)
        g_assert_cmpstr(settings_values(before)->listen, ==, settings_values(after)->listen);
    check_config(after, &err);
}

/* One argument a line. */
void fuzz_flags(const struct input *input)
{
    g_auto(GStrv) argv = g_strsplit(input->text, "\n", 0);
    struct command_line line = {0};
    struct error err = {0};
    if (succeeded(command_line_parse(&serving, whole_setting_table(), (int)g_strv_length(argv),
                                     argv, &line, &err),
                  &err)) {
        struct layered_config *loaded = settings_from_flags(&line);
        check_values(settings_values(loaded));
        settings_free(loaded);
    }
    command_line_clear(&line);
}
