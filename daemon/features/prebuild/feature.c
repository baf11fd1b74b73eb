/* Builds the usual kernels ahead, so that a first zoom or Listen does not wait for the compiler.
 *
 * That runs in a child process. A thread would hold the driver's locks at idle priority, keep the
 * compiler's memory for good, and delay a stop. */
#include "app/feature.h"

enum {
    /* Leaves the start to the kernels that are needed at once. */
    DELAY_MS = 3000
};

extern const struct command prebuild_command;

struct prebuild_settings {
    bool prebuild;
};

static const struct setting rows[] = {
    {DAEMON_SETTING(prebuild_settings, prebuild), SETTING_SWITCH, "true",
     .help = "Build the kernels for zooming and listening ahead, when idle"},
    {0},
};
static const struct setting_group group = {"Kernels", rows, sizeof(struct prebuild_settings)};

struct prebuild {
    struct app *app;
    uv_timer_t delay;
    uv_process_t child;
    bool has_child, is_closed;
    GHashTable *built; /* command lines that have run */
};

/* A receiver's part. */
struct prebuild_trigger {
    struct prebuild *prebuild;
};

extern const struct feature prebuild_feature;

/* The caller owns the result. */
static GStrv command_for(const struct app *app, const struct spectrum_params *params)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *rate = g_strdup_printf("%.0f", params->tuning.sample_rate_hz);
    g_autofree char *size = g_strdup_printf("%u", params->analysis.fft_size);
    g_autofree char *overlap = g_strdup_printf("%.4f", params->analysis.overlap);
    g_strv_builder_add_many(words, "spectrumd", "prebuild", "--opencl", app_settings(app)->opencl,
                            "--format", iq_format_names[params->tuning.format], "--rate", rate,
                            "--fft-size", size, "--overlap", overlap,
                            params->analysis.swap_iq ? "--swap-iq" : NULL, NULL);
    return g_strv_builder_end(words);
}

static void on_due(uv_timer_t *delay);

static void schedule(struct prebuild *prebuild)
{
    if (!prebuild->is_closed && !prebuild->has_child)
        uv_timer_start(&prebuild->delay, on_due, DELAY_MS, 0);
}

static void on_child_closed(uv_handle_t *child)
{
    struct prebuild *prebuild = child->data;
    prebuild->has_child = false;
    schedule(prebuild);
}

/* A failure costs only a wait later, and the child has logged its cause. */
static void on_exit_of_child(uv_process_t *child, int64_t status G_GNUC_UNUSED,
                             int signal G_GNUC_UNUSED)
{
    uv_close((uv_handle_t *)child, on_child_closed);
}

static void spawn(struct prebuild *prebuild, char **words)
{
    uv_stdio_container_t stdio[] = {{UV_IGNORE, {0}}, {UV_IGNORE, {0}}, {UV_INHERIT_FD, {.fd = 2}}};
    uv_process_options_t options = {on_exit_of_child, "/proc/self/exe", words, .stdio_count = 3,
                                    .stdio = stdio};
    prebuild->has_child = true;
    prebuild->child.data = prebuild;
    if (uv_spawn(prebuild->app->loop, &prebuild->child, &options) != 0)
        uv_close((uv_handle_t *)&prebuild->child, on_child_closed);
}

/* Such a thread may be compiling, and two compilers at once would not fit a small board. */
static bool is_held_up(const struct app *app)
{
    double stuck_s = features_stuck_s(app);
    for (guint i = 0; i < app->dispatchers->len; i++)
        stuck_s = MAX(stuck_s, dispatcher_status(app->dispatchers->pdata[i])->stuck_s);
    return stuck_s > 0.2;
}

static void on_due(uv_timer_t *delay)
{
    struct prebuild *prebuild = delay->data;
    const struct prebuild_settings *values = settings_of(app_settings(prebuild->app), &group);
    const GPtrArray *dispatchers = prebuild->app->dispatchers;
    if (is_held_up(prebuild->app)) {
        schedule(prebuild);
        return;
    }
    for (guint i = 0; values->prebuild && i < dispatchers->len && !prebuild->has_child; i++) {
        const struct spectrum_params *params = dispatcher_params(dispatchers->pdata[i]);
        if (dispatcher_status(dispatchers->pdata[i])->source.state != SOURCE_RUNNING ||
            params->is_sweeping || params->is_remote)
            continue;
        g_auto(GStrv) words = command_for(prebuild->app, params);
        if (g_hash_table_add(prebuild->built, g_strjoinv(" ", words)))
            spawn(prebuild, words);
    }
}

static bool open_prebuild(void *state, struct app *app, struct dispatcher *dispatcher G_GNUC_UNUSED,
                          struct error *err G_GNUC_UNUSED)
{
    struct prebuild *prebuild = state;
    *prebuild =
        (struct prebuild){app, .delay.data = prebuild,
                          .built = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    uv_timer_init(app->loop, &prebuild->delay);
    return true;
}

static void close_prebuild(void *state)
{
    struct prebuild *prebuild = state;
    prebuild->is_closed = true;
    uv_close((uv_handle_t *)&prebuild->delay, NULL);
    if (prebuild->has_child && !uv_is_closing((uv_handle_t *)&prebuild->child)) {
        uv_process_kill(&prebuild->child, SIGKILL);
        uv_close((uv_handle_t *)&prebuild->child, NULL);
    }
    g_hash_table_unref(prebuild->built);
}

static bool open_trigger(void *state, struct app *app, struct dispatcher *dispatcher G_GNUC_UNUSED,
                         struct error *err G_GNUC_UNUSED)
{
    ((struct prebuild_trigger *)state)->prebuild = feature_state(app, &prebuild_feature, NULL);
    return true;
}

static void on_change(void *state, unsigned changes)
{
    struct prebuild *prebuild = ((struct prebuild_trigger *)state)->prebuild;
    if (changes & (CHANGE_SETTINGS | CHANGE_STATUS) &&
        !uv_is_active((uv_handle_t *)&prebuild->delay))
        schedule(prebuild);
}

const struct feature prebuild_feature = {
    .settings = &group,
    .command = &prebuild_command,
    .daemon = {sizeof(struct prebuild), .open = open_prebuild, .close = close_prebuild},
    .receiver = {sizeof(struct prebuild_trigger), .open = open_trigger, .on_change = on_change},
};
