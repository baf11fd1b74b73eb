/* The default command: serves until SIGTERM or SIGINT. */
#include <glib.h>
#include <malloc.h>
#include <string.h>
#include <unistd.h>

#include "app/lifecycle.h"
#include "app/supervision.h"
#include "base/log.h"
#include "cli/commands.h"
#include "features/list.h"
#include "http/server.h"

/* The token goes straight to a terminal and never through the log. */
static void print_owner_link(const struct app *app)
{
    FILE *terminal = isatty(STDERR_FILENO) ? stderr : isatty(STDOUT_FILENO) ? stdout : NULL;
    if (!terminal)
        return;
    const char *address = http_server_address(app->server);
    bool is_any_address =
        g_str_has_prefix(address, "0.0.0.0:") || g_str_has_prefix(address, "[::]:");
    g_autofree char *token = g_uri_escape_string(auth_token(app->auth), NULL, false);
    fprintf(terminal, "\n  Open %s://%s%s/#token=%s\n\n", http_server_scheme(app->server),
            is_any_address ? "localhost" : "", is_any_address ? strrchr(address, ':') : address,
            token);
    fflush(terminal);
}

static bool serve_on(uv_loop_t *loop, const struct command_line *line, int signals,
                     struct error *err)
{
    struct layered_config *config = settings_load(line, err);
    if (!config)
        return false;
    struct app *app = &(struct app){0};
    if (!supervision_open(loop, config, feature_list, app, err)) {
        app_close(app);
        uv_run(loop, UV_RUN_DEFAULT);
        app_destroy(app);
        return false;
    }
    log_info("listening on %s://%s/, computing on %s", http_server_scheme(app->server),
             http_server_address(app->server), opencl_name(app_opencl(app)));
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
static bool mention_saved(const struct layered_config *config, struct error *err)
{
    const struct settings *settings = settings_values(config);
    for (size_t i = 0; i < settings->receiver_count; i++) {
        g_autofree char *prefix = g_strdup_printf("receivers.%s: ", settings->receivers[i].id);
        if (g_str_has_prefix(err->text, prefix))
            return settings_mention_saved(config, settings->receivers[i].id, err);
    }
    return false;
}

static bool check_config(const struct command_line *line, struct error *err)
{
    struct layered_config *config = settings_load(line, err);
    bool ok = config && (app_check_settings(settings_values(config), feature_list, err) ||
                         mention_saved(config, err));
    settings_free(config);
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
    {"help-all", NULL, "Show every flag."},
    {"version", NULL, "Print the version."},
    {0},
};

const struct command serve_command = {
    .spec = {.name = "",
             .operand = "[FILE]",
             .summary = "Serve live spectra from a radio or a recording to browsers and scripts.",
             .takes_all_settings = true,
             .options = options},
    .run = run,
};
