/* Flags: those of the settings table, and a command's own. Main thread. */
#pragma once

#include <stdio.h>

#include "settings/table.h"

/* A flag that belongs to one command. */
struct command_option {
    const char *name;       /* without the dashes; a single letter takes one, as with getopt */
    const char *value_name; /* "FILE"; NULL for a switch */
    const char *help;
};

struct command_spec {
    const char *name;                     /* "psd"; "" for serving */
    const char *operand;                  /* "FILE", "[FILE]" if optional, or NULL */
    const char *summary;                  /* one line for --help */
    bool takes_all_settings;              /* and --config, and the source as its operand */
    const char *const *setting_keys;      /* else these, NULL-terminated; may be NULL */
    const struct command_option *options; /* ended by a NULL name; may be NULL */
};

struct command_line {
    const struct setting *table;
    bool wants_help, wants_all_help;
    const char *operand;
    const char *config_path;
    cJSON *settings; /* validated, by key */
    cJSON *options;  /* by name: a string, or a switch's boolean */
};

struct flag {
    struct command_option option;
    const struct setting *setting; /* NULL for an option */
};

/* All that a command takes, as an array of struct flag, owned by the caller. */
GArray *flags_of(const struct command_spec *spec, const struct setting *table);

/* `argv` holds what follows the command's name, and is borrowed by `line`, as the table is. Errors
 * are ERROR_USAGE. Call command_line_clear after success or failure. */
bool command_line_parse(const struct command_spec *spec, const struct setting *table, int argc,
                        char **argv, struct command_line *line, struct error *err);
void command_line_clear(struct command_line *line);

/* The text given for one of the command's own options, or NULL. */
const char *command_line_value(const struct command_line *line, const char *name);
bool command_line_switch(const struct command_line *line, const char *name);

void command_line_print_help(const struct command_spec *spec, const struct setting *table,
                             FILE *stream);
