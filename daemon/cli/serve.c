/* The default command: serves until SIGTERM or SIGINT. */
#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "api/api.h"
#include "base/log.h"
#include "cli/command.h"

/* OpenCL drivers replace signal handlers. So the signals are blocked before any thread exists, and
 * read from a descriptor. */
static int open_stop_signals(struct error *err)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP); /* a closed terminal must not leave a bias tee on */
    struct sigaction hang_up;
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler == SIG_IGN)
        sigdelset(&signals, SIGHUP); /* nohup */
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    int descriptor = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (descriptor < 0)
        error_set(err, ERROR_SYSTEM, "cannot watch for signals: %s", g_strerror(errno));
    return descriptor;
}

static void on_stop_signal(uv_poll_t *poll, int status G_GNUC_UNUSED, int events G_GNUC_UNUSED)
{
    uv_stop(poll->loop);
}

/* The token goes straight to a terminal and never through the log. */
static void print_owner_link(const struct api *api)
{
    FILE *terminal = isatty(STDERR_FILENO) ? stderr : isatty(STDOUT_FILENO) ? stdout : NULL;
    if (!terminal)
        return;
    const char *address = api_address(api);
    bool is_any_address =
        g_str_has_prefix(address, "0.0.0.0:") || g_str_has_prefix(address, "[::]:");
    g_autofree char *token = g_uri_escape_string(api_token(api), NULL, false);
    fprintf(terminal, "\n  Open http://%s%s/#token=%s\n\n", is_any_address ? "localhost" : "",
            is_any_address ? strrchr(address, ':') : address, token);
    fflush(terminal);
}

/* Takes the stack. */
static bool serve_on(uv_loop_t *loop, struct settings_stack *stack, int signals, struct error *err)
{
    uv_poll_t stop;
    uv_poll_init(loop, &stop, signals);
    uv_poll_start(&stop, UV_READABLE, on_stop_signal);

    struct api *api = NULL;
    bool ok = api_open(loop, stack, &api, err);
    if (ok) {
        log_info("listening on http://%s/, computing on %s", api_address(api),
                 api_device_name(api));
        print_owner_link(api);
        uv_run(loop, UV_RUN_DEFAULT);
    }
    uv_close((uv_handle_t *)&stop, NULL);
    api_close(api);
    uv_run(loop, UV_RUN_DEFAULT);
    api_destroy(api);
    return ok;
}

static bool serve(const struct command_line *line, struct error *err)
{
    if (command_line_switch(line, "version")) {
        printf("spectrumd %s\n", SPECTRUMD_VERSION);
        return true;
    }
    int signals = open_stop_signals(err);
    struct settings_stack *stack = signals < 0 ? NULL : settings_load(line, err);
    if (!stack)
        return false;

    uv_loop_t loop;
    int failure = uv_loop_init(&loop);
    if (failure) {
        settings_free(stack);
        return error_set(err, ERROR_SYSTEM, "cannot start the event loop: %s",
                         uv_strerror(failure));
    }
    bool ok = serve_on(&loop, stack, signals, err);
    uv_loop_close(&loop);
    close(signals);
    return ok;
}

static const struct command_option options[] = {
    {"version", NULL, "Print the version."},
    {0},
};

const struct command serve_command = {
    .spec = {.name = "",
             .summary = "Serve live spectra from a radio or a recording to browsers and scripts.",
             .takes_all_settings = true,
             .options = options},
    .run = serve,
};
