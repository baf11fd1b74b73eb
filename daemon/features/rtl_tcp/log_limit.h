/* An outlet's log lines, rationed, since strangers can cause them. Loop thread. */
#pragma once

#include <glib.h>

/* Starts with only `id` set, which it borrows. */
struct log_limit {
    const char *id;
    double minute_began_s;
    unsigned count;
};

void remark(struct log_limit *log_limit, void (*log)(const char *format, ...), const char *format,
            ...) G_GNUC_PRINTF(3, 4);
