#include "cli/supervision.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"

enum {
    CHECK_MS = 1000,
    FEEDS_PER_WATCHDOG_PERIOD = 4,
};

/* A healthy compute thread steps at least twice a second. */
static const double max_stuck_s = 2;
static const double max_clean_up_s = 1.5;

struct supervision {
    struct api *api;
    const struct command_line *line;
    int signals;
    uv_poll_t poll;
    uv_timer_t timer;
    bool has_watchdog;
    char *summary; /* as last sent */
    bool has_lost_device;
};

int supervision_take_signals(struct error *err)
{
    signal(SIGPIPE, SIG_IGN);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    int descriptor = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (descriptor < 0)
        error_set(err, ERROR_SYSTEM, "cannot watch for signals: %s", g_strerror(errno));
    return descriptor;
}

static void say_ready(void *context G_GNUC_UNUSED)
{
    sd_notify(0, "READY=1");
}

static void on_signal(uv_poll_t *poll, int status G_GNUC_UNUSED, int events G_GNUC_UNUSED)
{
    struct supervision *supervision = poll->data;
    struct signalfd_siginfo info;
    while (read(supervision->signals, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo == SIGHUP) {
            sd_notify(0, "RELOADING=1");
            api_reload(supervision->api, supervision->line, say_ready, NULL);
        } else {
            uv_stop(poll->loop);
        }
    }
}

/* That it runs at all shows that the loop is alive. */
static void check_health(uv_timer_t *timer)
{
    struct supervision *supervision = timer->data;
    struct api_health health = api_get_health(supervision->api);
    if (g_strcmp0(health.summary, supervision->summary) != 0)
        sd_notifyf(0, "STATUS=%s", health.summary);
    g_free(supervision->summary);
    supervision->summary = health.summary;

    if (supervision->has_watchdog && health.stuck_s < max_stuck_s)
        sd_notify(0, "WATCHDOG=1");
    supervision->has_lost_device = health.has_lost_device;
    if (health.has_lost_device)
        uv_stop(timer->loop);
}

struct deadline {
    pthread_mutex_t mutex;
    pthread_cond_t met;
    bool is_met;
    int exit_status;
};

static void *exit_at_deadline(void *context)
{
    struct deadline *deadline = context;
    double deadline_s = clock_monotonic_s() + max_clean_up_s;
    pthread_mutex_lock(&deadline->mutex);
    while (!deadline->is_met) {
        if (!clock_wait_until(&deadline->met, &deadline->mutex, deadline_s) && !deadline->is_met) {
            log_info("leaving without waiting for the OpenCL driver");
            _exit(deadline->exit_status);
        }
    }
    pthread_mutex_unlock(&deadline->mutex);
    return NULL;
}

/* With the radios closed nothing is left to lose, and a kernel build cannot be interrupted. */
static void clean_up_or_exit(uv_loop_t *loop, struct api *api, int exit_status)
{
    struct deadline deadline = {.mutex = PTHREAD_MUTEX_INITIALIZER, .exit_status = exit_status};
    clock_cond_init(&deadline.met);
    pthread_t thread;
    bool is_watched = pthread_create(&thread, NULL, exit_at_deadline, &deadline) == 0;
    uv_run(loop, UV_RUN_DEFAULT);
    api_destroy(api);

    pthread_mutex_lock(&deadline.mutex);
    deadline.is_met = true;
    pthread_cond_signal(&deadline.met);
    pthread_mutex_unlock(&deadline.mutex);
    if (is_watched)
        pthread_join(thread, NULL);
    pthread_cond_destroy(&deadline.met);
}

bool supervision_run(uv_loop_t *loop, struct api *api, int signals, const struct command_line *line,
                     struct error *err)
{
    uint64_t watchdog_us = 0;
    struct supervision supervision = {.api = api,
                                      .line = line,
                                      .signals = signals,
                                      .has_watchdog = sd_watchdog_enabled(0, &watchdog_us) > 0};
    uint64_t check_ms = CHECK_MS;
    if (supervision.has_watchdog)
        check_ms = CLAMP(watchdog_us / 1000 / FEEDS_PER_WATCHDOG_PERIOD, 1, CHECK_MS);

    uv_poll_init(loop, &supervision.poll, signals);
    uv_timer_init(loop, &supervision.timer);
    supervision.poll.data = supervision.timer.data = &supervision;
    uv_poll_start(&supervision.poll, UV_READABLE, on_signal);
    uv_timer_start(&supervision.timer, check_health, 0, check_ms);
    say_ready(NULL);
    uv_run(loop, UV_RUN_DEFAULT);

    sd_notify(0, "STOPPING=1");
    uv_close((uv_handle_t *)&supervision.poll, NULL);
    uv_close((uv_handle_t *)&supervision.timer, NULL);
    g_free(supervision.summary);
    bool ok =
        !supervision.has_lost_device ||
        error_set(err, ERROR_DEVICE, "the OpenCL device %s no longer works; a restart may help",
                  api_device_name(api));
    api_close(api);
    clean_up_or_exit(loop, api, !ok);
    return ok;
}
