#include "features/rtl_tcp/log_limit.h"

#include "base/clock.h"
#include "base/log.h"

enum {
    MAX_PER_MINUTE = 30
};

void remark(struct remarks *remarks, void (*log)(const char *format, ...), const char *format, ...)
{
    double now_s = clock_monotonic_s();
    if (now_s - remarks->minute_began_s >= 60)
        *remarks = (struct remarks){remarks->id, now_s, 0};
    if (++remarks->count > MAX_PER_MINUTE)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    log("%s: share: %s", remarks->id, text);
    if (remarks->count == MAX_PER_MINUTE)
        log_warning("%s: share: the rest of this minute is only counted, in the status",
                    remarks->id);
}
