/* A decoder's process. It gets no shell, none of our descriptors, and of the environment only PATH.
 * It has the priority of the thread that starts it, and is killed if that thread ends. One thread,
 * which must block SIGPIPE. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdint.h>

#include "base/error.h"

enum {
    CHILD_MAX_LINE_BYTES = 8192
};

/* Where the program finds the `config` of its job. */
#define CHILD_CONFIG_PATH "/proc/self/fd/3"

/* Lives in its owner. All zero while no process runs. */
struct child {
    pid_t pid;
    int input, output, errors; /* -1 once closed */
    uint64_t bytes_given;      /* to this process */
};

struct child_job {
    const char *const *arguments; /* for a new process; the first is looked up in PATH */
    const char *config;           /* may be NULL */
    const GByteArray *input;
    /* Gets each line without its end, NUL-terminated, and cut to one byte more than the limit.
     * Returns true for the line that ends the job of a process that is kept. */
    bool (*on_line)(void *context, const char *line, size_t length);
    void *context;
    bool keeps_process; /* otherwise its input is closed, and the job ends with it */
    double timeout_s;
    const atomic_bool *is_cancelled;
};

/* Starts the process if need be. After a failure none runs, and the code is ERROR_NOT_FOUND for a
 * missing program and ERROR_LIMIT for one that had to be stopped. */
bool child_run(struct child *child, const struct child_job *job, struct error *err);
/* Kills and reaps the process and kills its group. Does nothing if none runs. */
void child_end(struct child *child);

bool child_check_program(const char *program, struct error *err);
