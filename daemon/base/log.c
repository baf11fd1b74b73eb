#include "base/log.h"

#include <glib.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

/* systemd names the journal's stream, which stderr may or may not still be. */
static bool is_journal(void)
{
    struct stat status;
    if (fstat(STDERR_FILENO, &status) != 0)
        return false;
    char name[48];
    g_snprintf(name, sizeof name, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return g_strcmp0(g_getenv("JOURNAL_STREAM"), name) == 0;
}

__attribute__((format(printf, 3, 0))) static void write_line(int priority, const char *level,
                                                             const char *format, va_list arguments)
{
    char text[1024];
    g_vsnprintf(text, sizeof text, format, arguments);
    /* A name could otherwise forge a line, or steer the terminal. */
    for (char *c = text; *c; c++)
        if (g_ascii_iscntrl(*c))
            *c = ' ';
    if (is_journal())
        fprintf(stderr, "<%d>%s\n", priority, text);
    else
        fprintf(stderr, "spectrumd: %s%s\n", level, text);
}

#define DEFINE_LOG_FUNCTION(name, priority, level)                                                 \
    void name(const char *format, ...)                                                             \
    {                                                                                              \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        write_line(priority, level, format, arguments);                                            \
        va_end(arguments);                                                                         \
    }

DEFINE_LOG_FUNCTION(log_info, LOG_INFO, "")
DEFINE_LOG_FUNCTION(log_warning, LOG_WARNING, "warning: ")
DEFINE_LOG_FUNCTION(log_error, LOG_ERR, "error: ")
DEFINE_LOG_FUNCTION(log_fatal, LOG_ERR, "")
