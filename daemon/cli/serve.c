/* The default command: serves until SIGTERM or SIGINT. */
#include <glib.h>
#include <malloc.h>
#include <string.h>
#include <unistd.h>

#include "app/command.h"
#include "app/supervision.h"
#include "base/log.h"
#include "features/audio/feature.h"
#include "features/events/feature.h"
#include "features/history/feature.h"
#include "features/rtl_tcp/feature.h"

static const struct feature *const features[] = {
    &history_feature, &events_feature, &audio_feature, &rtl_tcp_feature, NULL,
};

/* The token goes straight to a terminal and never through the log. */
static void print_owner_link(const struct app *app)
{
    FILE *terminal = isatty(STDERR_FILENO) ? stderr : isatty(STDOUT_FILENO) ? stdout : NULL;
    if (!terminal)
        return;
    const char *address = app_address(app);
    bool is_any_address =
        g_str_has_prefix(address, "0.0.0.0:") || g_str_has_prefix(address, "[::]:");
    g_autofree char *token = g_uri_escape_string(app_token(app), NULL, false);
    fprintf(terminal, "\n  Open %s://%s%s/#token=%s\n\n", app_scheme(app),
            is_any_address ? "localhost" : "", is_any_address ? strrchr(address, ':') : address,
            token);
    fflush(terminal);
}

static bool serve_on(uv_loop_t *loop, const struct command_line *line, int signals,
                     struct error *err)
{
    struct layered_config *stack = settings_load(line, err);
    if (!stack)
        return false;
    struct app *app = NULL;
    if (!supervision_open(loop, stack, features, &app, err)) {
        app_close(app);
        uv_run(loop, UV_RUN_DEFAULT);
        app_destroy(app);
        return false;
    }
    log_info("listening on %s://%s/, computing on %s", app_scheme(app), app_address(app),
             app_device_name(app));
    print_owner_link(app);
    return supervision_run(loop, app, signals, line, err);
}

static bool serve(const struct command_line *line, struct error *err)
{
    /* Once it has seen a large block, glibc would keep the megabytes of a large reply in each
     * thread of the pool for good. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 1 << 20);

    uv_loop_t loop;
    int failure = uv_loop_init(&loop);
    if (failure)
        return error_set(err, ERROR_SYSTEM, "cannot start the event loop: %s",
                         uv_strerror(failure));
    int signals = supervision_take_signals(err);
    bool ok = signals >= 0 && serve_on(&loop, line, signals, err);
    uv_loop_close(&loop);
    if (signals >= 0)
        close(signals);
    return ok;
}

/* A receiver's fault may lie in a saved value, which the config file does not show. */
static bool mention_saved(const struct layered_config *stack, struct error *err)
{
    const struct settings *settings = settings_values(stack);
    for (size_t i = 0; i < settings->receiver_count; i++) {
        g_autofree char *prefix = g_strdup_printf("receivers.%s: ", settings->receivers[i].id);
        if (g_str_has_prefix(err->text, prefix))
            return settings_mention_saved(stack, settings->receivers[i].id, err);
    }
    return false;
}

static bool check_config(const struct command_line *line, struct error *err)
{
    struct layered_config *stack = settings_load(line, err);
    bool ok = stack && (app_check_settings(settings_values(stack), features, err) ||
                        mention_saved(stack, err));
    settings_free(stack);
    if (ok)
        printf("The settings are valid.\n");
    return ok;
}

static bool run(const struct command_line *line, struct error *err)
{
    if (command_line_switch(line, "version")) {
        printf("spectrumd %s\n", SPECTRUMD_VERSION);
        return true;
    }
    return command_line_switch(line, "check-config") ? check_config(line, err) : serve(line, err);
}

static const struct command_option options[] = {
    {"check-config", NULL,
     "Check the settings and exit, without touching a radio, a port or OpenCL."},
    {"version", NULL, "Print the version."},
    {0},
};

const struct command serve_command = {
    .spec = {.name = "",
             .summary = "Serve live spectra from a radio or a recording to browsers and scripts.",
             .takes_all_settings = true,
             .options = options},
    .run = run,
};
