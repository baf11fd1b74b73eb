#include "app/progress.h"

#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

#define ERASE_LINE "\r\033[K"

static const double redraw_s = 0.1;

static struct progress start(uint64_t total, const char *unit)
{
    double now_s = clock_monotonic_s();
    return (struct progress){.total = total,
                             .unit = unit,
                             .start_s = now_s,
                             .next_draw_s = now_s + redraw_s,
                             .is_wanted =
                                 isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0};
}

struct progress progress_start(uint64_t total_samples)
{
    return start(total_samples, "MS");
}

struct progress progress_start_bytes(uint64_t total_bytes)
{
    return start(total_bytes, "MB");
}

static void draw(const struct progress *progress, double done, double elapsed_s)
{
    static const char full[] = "##############################";
    int width = (int)sizeof full - 1;
    double rate = done / elapsed_s;
    if (progress->total == 0) {
        fprintf(stderr, ERASE_LINE "%.1f %s read, %.1f %s/s", done / 1e6, progress->unit,
                rate / 1e6, progress->unit);
        return;
    }
    double fraction = MIN(done / (double)progress->total, 1);
    fprintf(stderr, ERASE_LINE "[%-*.*s] %3.0f %%, %.1f %s/s, %.0f s left", width,
            (int)(fraction * width), full, 100 * fraction, rate / 1e6, progress->unit,
            elapsed_s * (1 - fraction) / fraction);
}

void progress_update(struct progress *progress, uint64_t done)
{
    double now_s = clock_monotonic_s();
    if (!progress->is_wanted || now_s < progress->next_draw_s || done == 0)
        return;
    draw(progress, (double)done, now_s - progress->start_s);
    progress->next_draw_s = now_s + redraw_s;
    progress->is_shown = true;
}

void progress_finish(struct progress *progress)
{
    if (progress->is_shown)
        fputs(ERASE_LINE, stderr);
    progress->is_shown = false;
}
