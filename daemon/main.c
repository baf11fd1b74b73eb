/* Picks the command, and turns its failure into one line and an exit status. */
#include <stdlib.h>

#include "base/log.h"
#include "cli/commands.h"
#include "dsp/opencl_devices.h"
#include "features/list.h"

static const struct command *find_command(const GPtrArray *commands, const char *name,
                                          struct error *err)
{
    for (guint i = 0; i < commands->len; i++) {
        const struct command *command = commands->pdata[i];
        if (g_str_equal(command->spec.name, name))
            return command;
    }
    if (g_str_equal(name, "serve"))
        return &serve_command;
    error_set(err, ERROR_USAGE, "unknown command \"%s\"; spectrumd --help lists the commands",
              name);
    return NULL;
}

static void print_help(const GPtrArray *commands, const struct command *command,
                       const struct setting *table)
{
    command_line_print_help(&command->spec, table, stdout);
    if (command != &serve_command)
        return;
    printf("\nOther commands, each with its own --help:\n");
    for (guint i = 0; i < commands->len; i++) {
        const struct command *other = commands->pdata[i];
        printf("  %-10s%s\n", other->spec.name, other->spec.summary);
    }
}

static bool run(int argc, char **argv, struct error *err)
{
    g_autoptr(GPtrArray) commands = commands_list();
    bool is_named = argc > 0 && argv[0][0] != '-';
    const struct command *command =
        is_named ? find_command(commands, argv[0], err) : &serve_command;
    if (!command)
        return false;

    g_autofree struct setting *table = features_setting_table(feature_list);
    struct command_line line = {0};
    bool ok =
        command_line_parse(&command->spec, table, argc - is_named, argv + is_named, &line, err);
    if (ok && line.wants_help)
        print_help(commands, command, table);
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
