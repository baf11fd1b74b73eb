#include "app/command_output.h"

#include <errno.h>
#include <glib.h>
#include <stdio.h>

static bool explain_failure(struct error *err)
{
    return error_set(err, ERROR_SYSTEM, "cannot write to stdout: %s", g_strerror(errno));
}

bool output_write(const void *bytes, size_t count, struct error *err)
{
    return fwrite(bytes, 1, count, stdout) == count ? output_flush(err) : explain_failure(err);
}

bool output_flush(struct error *err)
{
    return (fflush(stdout) == 0 && !ferror(stdout)) || explain_failure(err);
}
