#include "features/rtl_tcp/log_limit.h"

#include "base/clock.h"
#include "base/log.h"

enum {
    MAX_PER_MINUTE = 30
};

void remark(struct log_limit *log_limit, void (*log)(const char *format, ...), const char *format,
            ...)
{
    double now_s = clock_monotonic_s();
    if (now_s - log_limit->minute_began_s >= 60)
        *log_limit = (struct log_limit){log_limit->id, now_s, 0};
    if (++log_limit->count > MAX_PER_MINUTE)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    log("%s: share: %s", log_limit->id, text);
    if (log_limit->count == MAX_PER_MINUTE)
        log_warning("%s: share: the rest of this minute is only counted, in the status",
                    log_limit->id);
}
