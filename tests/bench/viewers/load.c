/* viewers_load PORT SECONDS VIEWS CHANGES: one viewer on loopback for each line of the file VIEWS,
 * which holds its view message. Each moves on to the next line CHANGES times a second. Prints
 * "ready" once all have frames, and SECONDS later a line of JSON. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "viewer.h"

enum {
    /* The daemon would drop these viewers a little later, since they answer no ping. */
    MAX_SECONDS = 60,
    MAX_JOINING_S = 60,
    SETTLING_S = 3,
    JOINING_PER_ROUND = 50,
};

/* Looking now and then, instead of waking for each frame, leaves the cores to the daemon. */
static const double ROUND_S = 0.015;

struct load {
    char **views;
    size_t count;
    struct viewer *viewers;
    struct epoll_event *events;
    int epoll_fd;
    double changes_per_s, changing_since_s;
    size_t changes; /* by all viewers */
    struct totals totals;
};

static bool change_views(struct load *load, struct error *err)
{
    double due =
        (clock_monotonic_s() - load->changing_since_s) * load->changes_per_s * (double)load->count;
    /* One that is late does not catch up, which would exceed the limit on messages. */
    load->changes = (size_t)fmax((double)load->changes, due - (double)load->count);
    for (; (double)load->changes < due; load->changes++) {
        size_t index = load->changes % load->count, turn = load->changes / load->count;
        if (load->viewers[index].has_view &&
            !viewer_send(&load->viewers[index], load->views[(index + turn) % load->count], err))
            return false;
    }
    return true;
}

static bool run_round(struct load *load, struct error *err)
{
    clock_sleep_s(ROUND_S);
    int ready = epoll_wait(load->epoll_fd, load->events, (int)load->count, 0);
    for (int i = 0; i < ready; i++) {
        size_t index = load->events[i].data.u32;
        if (!viewer_read(&load->viewers[index], load->views[index], &load->totals, err))
            return false;
    }
    return change_views(load, err);
}

static bool run_for(struct load *load, double duration_s, struct error *err)
{
    for (double end_s = clock_monotonic_s() + duration_s; clock_monotonic_s() < end_s;)
        if (!run_round(load, err))
            return false;
    return true;
}

static uint64_t fewest_frames(const struct load *load)
{
    uint64_t fewest = UINT64_MAX;
    for (size_t i = 0; i < load->count; i++)
        fewest = MIN(fewest, load->viewers[i].frames);
    return fewest;
}

static bool join(struct load *load, uint16_t port, struct error *err)
{
    double deadline_s = clock_monotonic_s() + MAX_JOINING_S;
    for (uint32_t i = 0; i < load->count; i++) {
        struct epoll_event event = {.events = EPOLLIN, .data.u32 = i};
        if (!viewer_open(&load->viewers[i], port, err))
            return false;
        epoll_ctl(load->epoll_fd, EPOLL_CTL_ADD, load->viewers[i].fd, &event);
        if (i % JOINING_PER_ROUND == 0 && !run_round(load, err))
            return false;
    }
    while (fewest_frames(load) == 0) {
        if (clock_monotonic_s() > deadline_s)
            return error_set(err, ERROR_LIMIT, "a viewer got no frame in %d s", MAX_JOINING_S);
        if (!run_round(load, err))
            return false;
    }
    return run_for(load, SETTLING_S, err);
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double percentile(const GArray *sorted, double share)
{
    return g_array_index(sorted, double, (size_t)(share * (sorted->len - 1)));
}

static bool measure(struct load *load, double duration_s, struct error *err)
{
    struct totals *totals = &load->totals;
    *totals = (struct totals){.latencies_s = g_array_set_size(totals->latencies_s, 0)};
    for (size_t i = 0; i < load->count; i++)
        load->viewers[i].frames = 0;
    puts("ready");
    fflush(stdout);
    if (!run_for(load, duration_s, err))
        return false;
    if (fewest_frames(load) == 0)
        return error_set(err, ERROR_LIMIT, "a viewer got no frame during the measurement");
    g_array_sort(totals->latencies_s, compare_doubles);
    printf("{\"frames\": %" PRIu64 ", \"bins\": %" PRIu64 ", \"bytes\": %" PRIu64
           ", \"frames_missed\": %" PRIu64 ", \"frames_with_lost_samples\": %" PRIu64
           ", \"fewest_frames\": %" PRIu64 ", \"median_s\": %g, \"p99_s\": %g}\n",
           totals->frames, totals->bins, totals->bytes, totals->frames_missed,
           totals->frames_with_lost_samples, fewest_frames(load),
           percentile(totals->latencies_s, 0.5), percentile(totals->latencies_s, 0.99));
    fflush(stdout);
    /* The viewers stay while the caller reads the daemon's memory. */
    return run_for(load, 0.5, err);
}

static bool run(uint16_t port, double duration_s, char **views, double changes_per_s,
                struct error *err)
{
    struct load load = {.views = views,
                        .count = g_strv_length(views),
                        .changes_per_s = changes_per_s,
                        .changing_since_s = clock_monotonic_s()};
    load.viewers = g_new0(struct viewer, load.count);
    load.events = g_new0(struct epoll_event, load.count);
    load.epoll_fd = epoll_create1(0);
    load.totals.latencies_s = g_array_new(false, false, sizeof(double));
    bool is_done = join(&load, port, err) && measure(&load, duration_s, err);
    for (size_t i = 0; i < load.count; i++)
        viewer_close(&load.viewers[i]);
    close(load.epoll_fd);
    g_array_unref(load.totals.latencies_s);
    g_free(load.events);
    g_free(load.viewers);
    return is_done;
}

int main(int argc, char **argv)
{
    guint64 port, duration_s;
    g_autofree char *text = NULL;
    if (argc != 5 || !g_ascii_string_to_unsigned(argv[1], 10, 1, UINT16_MAX, &port, NULL) ||
        !g_ascii_string_to_unsigned(argv[2], 10, 1, MAX_SECONDS, &duration_s, NULL) ||
        !g_file_get_contents(argv[3], &text, NULL, NULL) || !*g_strstrip(text)) {
        fprintf(stderr, "usage: viewers_load PORT SECONDS VIEWS CHANGES (at most %d s)\n",
                MAX_SECONDS);
        return 2;
    }
    g_auto(GStrv) views = g_strsplit(text, "\n", 0);
    struct error err;
    if (run((uint16_t)port, (double)duration_s, views, g_ascii_strtod(argv[4], NULL), &err))
        return 0;
    fprintf(stderr, "viewers_load: %s\n", err.text);
    return 1;
}
