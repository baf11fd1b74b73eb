#include "features/rtl_tcp/share_log.h"

#include "base/clock.h"
#include "base/log.h"

enum {
    MAX_PER_MINUTE = 30
};

void share_log(struct share_log *log, void (*write)(const char *format, ...), const char *format,
               ...)
{
    enum rate_result result = rate_limit_count(&log->rate, MAX_PER_MINUTE, 60, clock_monotonic_s());
    if (result == RATE_FIRST_EXCESS)
        log_warning("%s: share: the rest of this minute is only counted, in the status", log->id);
    if (result != RATE_ALLOWED)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    write("%s: share: %s", log->id, text);
}
