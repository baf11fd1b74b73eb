/* Picks the command, and turns its failure into one line and an exit status. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/command.h"
#include "base/log.h"

static const struct command *const commands[] = {
    &devices_command, &psd_command, &detect_command, &demod_command, &power_command,
    &import_command,  &fft_command, &bench_command,  NULL,
};

static const struct command *find_command(const char *name, struct error *err)
{
    for (const struct command *const *command = commands; *command; command++)
        if (strcmp((*command)->spec.name, name) == 0)
            return *command;
    if (strcmp(name, "serve") == 0)
        return &serve_command;
    error_set(err, ERROR_USAGE, "unknown command \"%s\"; spectrumd --help lists the commands",
              name);
    return NULL;
}

static void print_help(const struct command *command)
{
    command_line_print_help(&command->spec, stdout);
    if (command != &serve_command)
        return;
    printf("\nOther commands, each with its own --help:\n");
    for (const struct command *const *other = commands; *other; other++)
        printf("  %-10s%s\n", (*other)->spec.name, (*other)->spec.summary);
}

static bool run(int argc, char **argv, struct error *err)
{
    bool is_named = argc > 0 && argv[0][0] != '-';
    const struct command *command = is_named ? find_command(argv[0], err) : &serve_command;
    if (!command)
        return false;

    struct command_line line = {0};
    bool ok = command_line_parse(&command->spec, argc - is_named, argv + is_named, &line, err);
    if (ok && line.wants_help)
        print_help(command);
    else if (ok)
        ok = command->run(&line, err);
    command_line_clear(&line);
    return ok;
}

int main(int argc, char **argv)
{
    /* PoCL would otherwise step over integer divisions by zero in the whole process. */
    setenv("POCL_SIGFPE_HANDLER", "0", 0);

    struct error err = {0};
    if (run(argc - 1, argv + 1, &err))
        return 0;
    log_fatal("%s", err.text);
    return err.code == ERROR_USAGE ? 2 : 1;
}
