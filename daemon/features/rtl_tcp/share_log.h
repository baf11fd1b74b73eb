/* The log lines of one rtl_tcp server, within a rate, since strangers can cause them. Loop thread.
 */
#pragma once

#include <glib.h>

#include "http/rate_limit.h"

/* Starts with only `id` set, which it borrows. */
struct share_log {
    const char *id;
    struct rate_limit rate;
};

void share_log(struct share_log *log, void (*write)(const char *format, ...), const char *format,
               ...) G_GNUC_PRINTF(3, 4);
