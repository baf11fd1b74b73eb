/* Picks the command, and turns its failure into one line and an exit status. */
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "cli/commands.h"
#include "dsp/opencl_devices.h"
#include "features/list.h"
#include "settings/nearest.h"
#include "settings/origin.h"

static const char overview_start[] =
    "Usage: spectrumd [FILE] [flags]    or    spectrumd COMMAND [flags]\n"
    "\n"
    "Examples, each of which prints a link to its page:\n"
    "  spectrumd --frequency 433.92M       Watch a band with the first dongle\n"
    "  spectrumd --sweep 88M:108M:10k      Sweep a wider span\n"
    "  spectrumd g001_868.3M_250k.cu8      Play a recording\n"
    "  spectrumd --source demo             Try it without a radio\n";

static const char overview_end[] =
    "\n"
    "Common flags: --source, --frequency, --rate, --gain, --ppm, --listen, --config.\n"
    "spectrumd --help-all explains these and all the others.\n";

static const struct command *find_command(const GPtrArray *commands, const char *name)
{
    for (guint i = 0; i < commands->len; i++) {
        const struct command *command = commands->pdata[i];
        if (g_str_equal(command->spec.name, name))
            return command;
    }
    return g_str_equal(name, "serve") ? &serve_command : NULL;
}

static bool refuse_command(const GPtrArray *commands, const char *name, struct error *err)
{
    struct nearest nearest = {.typed = name};
    for (guint i = 0; i < commands->len; i++) {
        const struct command *command = commands->pdata[i];
        nearest_offer(&nearest, command->spec.name, command->spec.name);
    }
    return error_set(err, ERROR_USAGE, "unknown command \"%s\", and no such file; %s%s", name,
                     nearest.name ? "the nearest is " : "spectrumd --help lists the commands",
                     nearest.name ? nearest.name : "");
}

/* The manual page and the completion are made from the whole help. */
static void print_help(const GPtrArray *commands, const struct command *command,
                       const struct setting *table, bool is_whole)
{
    if (command != &serve_command || is_whole)
        command_line_print_help(&command->spec, table, stdout);
    else
        fputs(overview_start, stdout);
    if (command != &serve_command)
        return;
    printf("\n%s, each with its own --help:\n", is_whole ? "Other commands" : "Commands");
    for (guint i = 0; i < commands->len; i++) {
        const struct command *other = commands->pdata[i];
        printf("  %-10s%s\n", other->spec.name, other->spec.summary);
    }
    if (!is_whole)
        fputs(overview_end, stdout);
}

static bool may_be_source(const char *word)
{
    return strpbrk(word, "./") || !origin_is_file(word) || g_file_test(word, G_FILE_TEST_EXISTS);
}

static bool run(int argc, char **argv, struct error *err)
{
    g_autoptr(GPtrArray) commands = commands_list();
    g_autofree struct setting *table = features_setting_table(feature_list);
    bool is_help = argc > 0 && g_str_equal(argv[0], "help");
    const char *name = argc > is_help && argv[is_help][0] != '-' ? argv[is_help] : NULL;
    const struct command *named = name ? find_command(commands, name) : NULL;
    const struct command *command = named ? named : &serve_command;
    if (name && !named && (is_help || !may_be_source(name)))
        return refuse_command(commands, name, err);
    if (is_help) {
        print_help(commands, command, table, named != NULL);
        return true;
    }

    struct command_line line = {0};
    int skipped = named != NULL;
    bool ok = command_line_parse(&command->spec, table, argc - skipped, argv + skipped, &line, err);
    if (ok && line.wants_help)
        print_help(commands, command, table, named || line.wants_all_help);
    else if (ok)
        ok = command->run(&line, err);
    command_line_clear(&line);
    return ok;
}

int main(int argc, char **argv)
{
    opencl_set_up_environment();

    struct error err = {0};
    if (run(argc - 1, argv + 1, &err))
        return 0;
    log_fatal("%s", err.text);
    return err.code == ERROR_USAGE ? 2 : 1;
}
