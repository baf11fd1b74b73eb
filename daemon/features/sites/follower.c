#include "features/sites/follower.h"

#include <mosquitto.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "features/sites/saved_site.h"
#include "features/sites/sites.h"
#include "settings/layer.h"
#include "settings/origin.h"

enum {
    CHECK_MS = 500,
    MAX_TOPIC_BYTES = 1000,
    MAX_WAITING_FRAME_BYTES = 1 << 15, /* a second or two of a dongle */
    MAX_COUNTED_GAP = 1 << 20,
};

/* Each of a site's changes sends the config to every viewer. */
static const double max_changes_per_s = 4, max_changes_at_once = 12;
static const double min_silence_s = 2.5, min_save_interval_s = 10;

bool follower_split_source(const char *source, char **topic, const char **receiver,
                           struct error *err)
{
    const char *path = source + strlen(ORIGIN_REMOTE_PREFIX), *slash = strrchr(path, '/');
    size_t length = slash ? (size_t)(slash - path) : 0;
    *topic = g_strndup(path, length);
    *receiver = slash ? slash + 1 : "";
    return (length > 0 && length <= MAX_TOPIC_BYTES && !strchr("$/", *path) &&
            mosquitto_pub_topic_check(*topic) == MOSQ_ERR_SUCCESS &&
            mosquitto_validate_utf8(*topic, (int)length) == MOSQ_ERR_SUCCESS &&
            layer_check_receiver_id(*receiver, err)) ||
           error_set(err, ERROR_INVALID,
                     "must be mqtt:TOPIC/RECEIVER, with the site's mqtt_topic and its receiver's "
                     "id, as in mqtt:sites/roof/main; for wildcards, use mqtt_follow");
}

static bool spend(struct allowance *allowance, double cost, double per_s, double max)
{
    double now_s = clock_monotonic_s();
    *allowance =
        (struct allowance){fmin(allowance->left + (now_s - allowance->at_s) * per_s, max), now_s};
    if (allowance->left <= 0)
        return false;
    allowance->left -= cost;
    return true;
}

static enum source_state explain_silence(const struct follower *follower, struct error *why)
{
    const struct site_description *site = &follower->description;
    enum publisher_state broker = publisher_get_status(follower->publisher).state;
    bool is_new = isnan(follower->last_frame_s) &&
                  clock_monotonic_s() < follower->quiet_since_s + min_silence_s;
    enum source_state state = SOURCE_WAITING;
    if (broker == PUBLISHER_WAITING) {
        error_set(why, ERROR_DEVICE, "this hub has no connection to the broker");
    } else if (follower->is_offline) {
        error_set(why, ERROR_DEVICE, "the site is offline");
    } else if (inbox_is_muted(follower->frames)) {
        error_set(why, ERROR_DEVICE, "the site sends far too much");
    } else if (follower->refusal.code) {
        error_set(why, ERROR_DEVICE, "what the site sends is refused: %s", follower->refusal.text);
    } else if (is_new) {
        state = SOURCE_STARTING;
    } else if (!follower->has_description) {
        error_set(why, ERROR_DEVICE,
                  "nothing comes from the site; check its mqtt_spectrum and mqtt_topic, and the "
                  "broker's access rules");
    } else if (site->state != SOURCE_RUNNING) {
        state = site->state;
        if (*site->error)
            error_set(why, ERROR_DEVICE, "at the site: %s", site->error);
    } else {
        error_set(why, ERROR_DEVICE, "no frames come from the site");
    }
    return state;
}

static void feed(struct follower *follower, struct frame *frame)
{
    struct remote_state *state = &follower->state;
    struct error why = {0};
    enum source_state before = state->state;
    bool is_fresh = clock_monotonic_s() < follower->fresh_until_s;
    state->state = is_fresh ? SOURCE_RUNNING : explain_silence(follower, &why);
    g_strlcpy(state->error, why.text, sizeof state->error);
    if (before == SOURCE_RUNNING && !is_fresh) {
        follower->quiet_since_s = clock_monotonic_s();
        state->levels.headroom_db = NAN;
        state->levels.verdict = GAIN_UNJUDGED;
    }
    dispatcher_feed(follower->dispatcher, state, frame);
}

static void refuse(struct follower *follower, const struct error *why)
{
    if (follower->messages_refused++ == 0)
        log_warning("%s: %s; such messages are counted from here on",
                    dispatcher_id(follower->dispatcher), why->text);
    follower->refusal = *why;
}

static void adopt_description(struct follower *follower)
{
    const struct site_description *site = &follower->description;
    struct remote_state *state = &follower->state;
    follower->has_description = true;
    if (*site->name || *site->device)
        g_strlcpy(state->name, *site->name ? site->name : site->device, sizeof state->name);
    g_strlcpy(state->page_url, site->url, sizeof state->page_url);
    if (*site->url && !strchr(site->url, '#'))
        g_snprintf(state->page_url, sizeof state->page_url, "%s#receiver=%s", site->url,
                   strrchr(follower->source, '/') + 1);
    state->is_radio = site->is_radio;
    state->is_synthetic = site->is_synthetic;
    /* While frames come, theirs is the newer word. */
    if (site->has_layout && clock_monotonic_s() >= follower->fresh_until_s) {
        uint64_t generation = state->layout.params.tuning.generation;
        state->has_layout = true;
        state->layout = site->layout;
        state->layout.params.tuning.generation = generation;
    }
}

static void on_description(void *context, const struct inbox_message *message)
{
    struct follower *follower = context;
    struct site_description description;
    struct error err;
    if (!site_description_read(message->payload, message->size, &description, &err)) {
        refuse(follower, &err);
        return;
    }
    follower->description = description;
    follower->is_unsaved = true;
    if (description.state != SOURCE_RUNNING && !message->is_retained)
        follower->fresh_until_s = 0;
    adopt_description(follower);
    feed(follower, NULL);
}

static void on_presence(void *context, const struct inbox_message *message)
{
    struct follower *follower = context;
    follower->is_offline = g_str_equal(message->payload, "offline");
    if (follower->is_offline)
        follower->fresh_until_s = 0;
    feed(follower, NULL);
}

/* Whether viewers would be told. */
static bool is_a_change(const struct remote_state *before, const struct remote_state *after)
{
    return !before->has_layout || before->state != SOURCE_RUNNING ||
           !remote_layout_equal(&before->layout, &after->layout) ||
           before->levels.is_agc != after->levels.is_agc ||
           before->levels.verdict != after->levels.verdict ||
           !same_or_unknown(before->levels.gain_db, after->levels.gain_db) ||
           !same_or_unknown(before->calibration_db, after->calibration_db);
}

/* Returns NULL for a frame that is refused. */
static struct frame *read_frame(struct follower *follower, const struct inbox_message *message,
                                struct site_frame_head *head, struct error *err)
{
    size_t head_size = site_frame_read_head(message->payload, message->size, head, err);
    if (!head_size)
        return NULL;
    if (spend(&follower->bins, head->info.bins.count, 2 * SITE_MAX_BINS_PER_S, SITE_MAX_BINS))
        return site_frame_read_levels(head, message->payload + head_size, message->size - head_size,
                                      err);
    error_set(err, ERROR_LIMIT, "frames bring more than %d bins a second", SITE_MAX_BINS_PER_S);
    return NULL;
}

static void count_gap(struct follower *follower, uint32_t sequence, struct frame *frame)
{
    uint32_t missed = sequence - follower->next_sequence;
    if (follower->has_sequence && missed > 0) {
        frame->info.flags |= FRAME_SAMPLES_LOST;
        follower->frames_lost += missed < MAX_COUNTED_GAP ? missed : 0; /* else it has restarted */
    }
    follower->has_sequence = true;
    follower->next_sequence = sequence + 1;
}

static void on_frame(void *context, const struct inbox_message *message)
{
    struct follower *follower = context;
    if (message->is_retained)
        return; /* of any age */
    struct site_frame_head head;
    struct error err;
    struct frame *frame = read_frame(follower, message, &head, &err);
    if (!frame) {
        refuse(follower, &err);
        return;
    }
    struct remote_state next = follower->state;
    next.has_layout = true;
    next.layout = head.layout;
    next.levels = head.levels;
    next.calibration_db = frame->info.calibration_db;
    next.samples_dropped = head.samples_dropped;
    if (is_a_change(&follower->state, &next) &&
        !spend(&follower->changes, 1, max_changes_per_s, max_changes_at_once)) {
        frame_unref(frame); /* the next one's gap counts it */
        return;
    }
    double now_s = clock_monotonic_s();
    count_gap(follower, head.sequence, frame);
    clock_offset_add(&follower->clock, head.sent_s, message->arrived_s, now_s);
    follower->state = next;
    follower->refusal.code = ERROR_NONE;
    follower->last_frame_s = message->arrived_s;
    follower->fresh_until_s =
        now_s + min_silence_s + 2 * fmax(frame->info.duration_s, 1 / head.layout.params.fps);
    feed(follower, frame);
}

static void save(struct follower *follower)
{
    follower->is_unsaved = false;
    follower->saved_s = clock_monotonic_s();
    saved_site_store(follower->app->loop, dispatcher_folder(follower->dispatcher), follower->source,
                     &follower->description);
}

static void on_check(uv_timer_t *timer)
{
    struct follower *follower = timer->data;
    if (clock_monotonic_s() >= follower->fresh_until_s)
        feed(follower, NULL);
    if (follower->is_unsaved && clock_monotonic_s() > follower->saved_s + min_save_interval_s)
        save(follower);
}

struct follower *follower_create(struct app *app, struct publisher *publisher,
                                 struct dispatcher *dispatcher)
{
    const char *source = dispatcher_settings(dispatcher)->source, *receiver = NULL;
    g_autofree char *site = NULL;
    follower_split_source(source, &site, &receiver, &(struct error){0});
    struct follower *follower = g_new(struct follower, 1);
    *follower = (struct follower){app,
                                  publisher,
                                  dispatcher,
                                  g_strjoin("/", site, receiver, SITES_VERSION_LEVEL, NULL),
                                  .description.position = {NAN, NAN},
                                  .last_frame_s = NAN,
                                  .source = g_strdup(source),
                                  .state = remote_state_initial(),
                                  .quiet_since_s = clock_monotonic_s(),
                                  .saved_s = -INFINITY};
    g_autofree char *saved = saved_site_load(dispatcher_folder(dispatcher), &follower->description);
    if (saved)
        adopt_description(follower);
    follower->presence =
        inbox_open(app->loop, publisher,
                   &(struct inbox_config){site, "status", sizeof "offline", 0, max_changes_per_s,
                                          true, on_presence, follower});
    follower->descriptions =
        inbox_open(app->loop, publisher,
                   &(struct inbox_config){follower->topic, "site", SITE_MAX_DESCRIPTION_BYTES, 0,
                                          max_changes_per_s, true, on_description, follower});
    follower->frames =
        inbox_open(app->loop, publisher,
                   &(struct inbox_config){follower->topic, "spectrum", MQTT_MAX_PAYLOAD_BYTES,
                                          MAX_WAITING_FRAME_BYTES, 2 * SITE_MAX_FPS, false,
                                          on_frame, follower});
    uv_timer_init(app->loop, &follower->timer);
    follower->timer.data = follower;
    uv_timer_start(&follower->timer, on_check, 0, CHECK_MS);
    return follower;
}

void follower_close(struct follower *follower)
{
    inbox_close(follower->presence);
    inbox_close(follower->descriptions);
    inbox_close(follower->frames);
    uv_close((uv_handle_t *)&follower->timer, NULL);
    if (follower->is_unsaved)
        save(follower);
}

void follower_destroy(struct follower *follower)
{
    g_free(follower->topic);
    g_free(follower->source);
    g_free(follower);
}
