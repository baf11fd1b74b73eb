#include "app/supervision.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "app/config_changes.h"
#include "app/describe.h"
#include "app/feature.h"
#include "app/lifecycle.h"
#include "base/log.h"
#include "base/worker.h"
#include "http/server.h"

enum {
    CHECK_MS = 1000,
    MAX_STOP_MS = 1500,
    FEEDS_PER_WATCHDOG_PERIOD = 4,
};

/* A healthy compute thread takes far less for a step. */
static const double max_stuck_s = 2;

struct supervision {
    struct app *app;
    const struct command_line *line;
    int signals;
    uv_poll_t poll;
    uv_timer_t timer;
    bool has_watchdog;
    char *summary; /* as last sent */
    bool has_lost_device;
};

static sigset_t stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    return signals;
}

int supervision_take_signals(struct error *err)
{
    signal(SIGPIPE, SIG_IGN);
    sigset_t signals = stop_signals();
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
            config_changes_reload(supervision->app->config_changes, supervision->line, say_ready,
                                  NULL);
        } else {
            uv_stop(poll->loop);
        }
    }
}

/* That it runs at all shows that the loop is alive. */
static void check_health(uv_timer_t *timer)
{
    struct supervision *supervision = timer->data;
    const struct app *app = supervision->app;
    double stuck_s = features_stuck_s(app);
    g_autoptr(cJSON) overview = cJSON_CreateObject();
    features_describe(app, NULL, false, overview);
    GString *summary = g_string_new(http_server_address(app->server));
    g_string_append_printf(summary, ", %.0f watching",
                           cJSON_GetNumberValue(cJSON_GetObjectItem(overview, "viewers")));
    g_autofree char *reload = describe_reload(app);
    if (reload)
        g_string_append_printf(summary, "; %s", reload);
    for (guint i = 0; i < app->dispatchers->len; i++) {
        const struct dispatcher *dispatcher = app->dispatchers->pdata[i];
        struct receiver_status status;
        receiver_get_status(dispatcher_receiver(dispatcher), &status);
        stuck_s = MAX(stuck_s, status.stuck_s);
        supervision->has_lost_device |= status.has_lost_device;
        g_string_append_printf(summary, "; %s ", dispatcher_id(dispatcher));
        describe_in_words(summary, dispatcher, &status);
    }
    if (g_strcmp0(summary->str, supervision->summary) != 0)
        sd_notifyf(0, "STATUS=%s", summary->str);
    g_free(supervision->summary);
    supervision->summary = g_string_free(summary, false);

    if (supervision->has_watchdog && stuck_s < max_stuck_s)
        sd_notify(0, "WATCHDOG=1");
    if (supervision->has_lost_device)
        uv_stop(timer->loop);
}

/* A kernel build cannot be interrupted, so a stop that waits for one ends the process instead. */
struct deadline {
    int trigger;                 /* the time runs once this is readable; -1 for at once */
    const struct error *failure; /* why the process ends; NULL if it was asked to */
    int met;
    struct worker worker;
};

static void exit_at_deadline(void *context)
{
    const struct deadline *deadline = context;
    struct pollfd events[] = {{deadline->met, POLLIN, 0}, {deadline->trigger, POLLIN, 0}};
    if (deadline->trigger >= 0)
        TEMP_FAILURE_RETRY(poll(events, 2, -1));
    if (TEMP_FAILURE_RETRY(poll(events, 1, MAX_STOP_MS)) != 0)
        return;
    log_info("leaving without waiting for the OpenCL driver");
    if (deadline->failure)
        log_fatal("%s", deadline->failure->text);
    _exit(deadline->failure != NULL);
}

static void deadline_set(struct deadline *deadline)
{
    deadline->met = eventfd(0, EFD_CLOEXEC);
    struct error ignored;
    if (deadline->met >= 0)
        worker_start(&deadline->worker, "deadline", exit_at_deadline, deadline, &ignored);
}

static void deadline_meet(struct deadline *deadline)
{
    if (deadline->met < 0)
        return;
    eventfd_write(deadline->met, 1);
    worker_join(&deadline->worker);
    close(deadline->met);
}

static bool powers_an_antenna(const struct settings *settings)
{
    for (size_t i = 0; i < settings->receiver_count; i++)
        if (settings->receivers[i].bias_tee)
            return true;
    return false;
}

bool supervision_open(uv_loop_t *loop, struct layered_config *config,
                      const struct feature *const *features, struct app *app, struct error *err)
{
    /* Only an orderly stop turns a bias tee off. The signal is left unread, for the loop. */
    sigset_t signals = stop_signals();
    struct deadline deadline = {.trigger = -1};
    if (!powers_an_antenna(settings_values(config)))
        deadline.trigger = signalfd(-1, &signals, SFD_CLOEXEC);
    if (deadline.trigger < 0)
        return app_open(app, loop, config, features, err);

    deadline_set(&deadline);
    bool ok = app_open(app, loop, config, features, err);
    deadline_meet(&deadline);
    close(deadline.trigger);
    return ok;
}

bool supervision_run(uv_loop_t *loop, struct app *app, int signals, const struct command_line *line,
                     struct error *err)
{
    uint64_t watchdog_us = 0;
    struct supervision supervision = {.app = app,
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
                  opencl_name(app_opencl(app)));
    app_close(app);

    /* With the radios closed, nothing is left to lose. */
    struct deadline deadline = {.trigger = -1, .failure = ok ? NULL : err};
    deadline_set(&deadline);
    uv_run(loop, UV_RUN_DEFAULT);
    app_destroy(app);
    deadline_meet(&deadline);
    return ok;
}
