#include "base/log.h"

#include <glib.h>
#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 2, 0))) static void write_line(const char *level, const char *format,
                                                             va_list arguments)
{
    char text[1024];
    g_vsnprintf(text, sizeof text, format, arguments);
    fprintf(stderr, "spectrumd: %s%s\n", level, text);
}

#define DEFINE_LOG_FUNCTION(name, level)                                                           \
    void name(const char *format, ...)                                                             \
    {                                                                                              \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        write_line(level, format, arguments);                                                      \
        va_end(arguments);                                                                         \
    }

DEFINE_LOG_FUNCTION(log_info, "")
DEFINE_LOG_FUNCTION(log_warning, "warning: ")
DEFINE_LOG_FUNCTION(log_error, "error: ")
