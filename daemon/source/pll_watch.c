#include "source/pll_watch.h"

#include <stdio.h>
#include <string.h>

/* The stream's callback gets nothing from which the calling thread's state could be reached. */
static _Thread_local struct { // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)
    bool is_on, has_complained;
} watch;

/* The stream is unbuffered, so each message comes whole, on the thread that prints it. */
static ssize_t filter(void *original, const char *text, size_t size)
{
    static const char follow_up[] = "r82xx_set_freq: failed";
    bool is_complaint =
        watch.is_on && (memmem(text, size, "PLL", strlen("PLL")) ||
                        (watch.has_complained && memmem(text, size, follow_up, strlen(follow_up))));
    watch.has_complained |= is_complaint;
    return (ssize_t)(is_complaint ? size : fwrite(text, 1, size, original));
}

void pll_watch_install(void)
{
    static FILE *filtered;
    if (filtered ||
        !(filtered = fopencookie(stderr, "w", (cookie_io_functions_t){.write = filter})))
        return;
    (void)setvbuf(filtered, NULL, _IONBF, 0);
    stderr = filtered;
}

void pll_watch_begin(void)
{
    watch.is_on = true;
    watch.has_complained = false;
}

bool pll_watch_end(void)
{
    watch.is_on = false;
    return watch.has_complained;
}
