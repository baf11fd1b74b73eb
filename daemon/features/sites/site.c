#include "features/sites/site.h"

#include <string.h>

#include "base/clock.h"
#include "features/stream/merger.h"

/* Packed noise takes a little less. The frame rate follows from it, and so is steady. */
static const double usual_bits_per_bin = 4.5, usual_head_bits = 7000;
static const double wanted_fps = 5.5; /* finer levels are not worth a lower rate */
/* While the link has no room, frames go on merging for so long, and are then dropped. */
static const double max_wait_s = 1.5;

bool site_read_position(const char *text, struct site_position *position, struct error *err)
{
    *position = (struct site_position){NAN, NAN};
    if (!text)
        return true;
    g_autoptr(GRegex) pattern = g_regex_new(
        "\\A\\(?([-+]?\\d+(?:\\.\\d+)?)°? *([NS]?)(?: *[,;] *| +)([-+]?\\d+(?:\\.\\d+)?)°? "
        "*([EW]?)\\)?\\z",
        G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    double degrees[2] = {NAN, NAN};
    g_regex_match(pattern, text, 0, &match);
    for (int i = 0; i < 2 && g_match_info_matches(match); i++) {
        g_autofree char *number = g_match_info_fetch(match, 2 * i + 1);
        g_autofree char *side = g_match_info_fetch(match, 2 * i + 2);
        degrees[i] = g_ascii_strtod(number, NULL);
        if (side && strpbrk(side, "SsWw"))
            degrees[i] = -fabs(degrees[i]);
    }
    *position = (struct site_position){degrees[0], degrees[1]};
    return (fabs(degrees[0]) <= 90 && fabs(degrees[1]) <= 180) ||
           error_set(err, ERROR_INVALID,
                     "site_position: must be latitude and longitude in degrees, with decimal "
                     "points, such as \"52.37, 4.90\"");
}

double site_message_bits(const char *topic, size_t payload_bytes)
{
    /* With the acknowledgement of the broker's answer. */
    const double message_bytes = 160, segment_bytes = 1400, segment_header_bytes = 72;
    double bytes = (double)(strlen(topic) + payload_bytes);
    return 8 * (bytes + message_bytes + ceil(bytes / segment_bytes) * segment_header_bytes);
}

static struct remote_layout present_layout(const struct site *site)
{
    struct remote_layout layout = {*dispatcher_params(site->dispatcher),
                                   dispatcher_status(site->dispatcher)->last_sweep};
    double bins = spectrum_params_bins(&layout.params).count;
    double fps =
        fmin(site->bits_per_s * SITE_SPECTRUM_SHARE / (bins * usual_bits_per_bin + usual_head_bits),
             fmin(SITE_MAX_FPS, SITE_MAX_BINS_PER_S / bins));
    layout.params.fps = fmin(layout.params.fps, round(fps * 1e4) / 1e4);
    return layout;
}

static bool is_too_wide(const struct spectrum_params *params)
{
    return MAX(spectrum_params_bins(params).count, params->analysis.fft_size) > SITE_MAX_BINS;
}

static void publish_description(struct site *site)
{
    const struct source_status *source = &dispatcher_status(site->dispatcher)->source;
    struct site_description *description = &site->description;
    description->layout = present_layout(site);
    description->has_layout = !is_too_wide(&description->layout.params);
    description->state = source->state;
    site_copy_text(description->error, sizeof description->error, source->public_error);
    if (!description->has_layout) {
        description->state = SOURCE_STALLED;
        g_snprintf(description->error, sizeof description->error,
                   "its spectrum has more than the %d bins that can be published", SITE_MAX_BINS);
    }
    site_copy_text(description->device, sizeof description->device, source->name);
    description->is_radio = source->is_radio;
    description->is_synthetic = source->is_synthetic;
    g_autoptr(cJSON) json = site_description_to_json(description);
    publisher_send(site->publisher, dispatcher_id(site->dispatcher), SITES_VERSION_LEVEL "/site",
                   json, true);
}

/* The gap in the sequence tells the hubs. */
static void drop_held(struct site *site)
{
    g_clear_pointer(&site->held, frame_unref);
    site->sequence++;
    site->frames_dropped++;
}

static void send_held(struct site *site, double now_s)
{
    const double payload_share = 0.9;
    const struct receiver_status *status = dispatcher_status(site->dispatcher);
    struct site_frame_head head = {clock_utc_s(), site->sequence++, site->held_layout,
                                   status->source.levels,
                                   .samples_dropped = status->samples_dropped};
    g_autofree char *topic = g_strconcat(site->topic, "/spectrum", NULL);
    double bits_per_s = site->bits_per_s * SITE_SPECTRUM_SHARE;
    double wanted_bytes =
        bits_per_s / 8 / fmin(wanted_fps, dispatcher_params(site->dispatcher)->fps);
    g_autoptr(GBytes) payload =
        site_frame_write(&head, site->held, (size_t)(wanted_bytes * payload_share));
    size_t size = g_bytes_get_size(payload);
    publisher_put(site->publisher, &(struct mqtt_outgoing){topic, g_bytes_get_data(payload, NULL),
                                                           size, .delivery = MQTT_LATEST});
    g_clear_pointer(&site->held, frame_unref);
    site->frames_sent++;
    site->bytes_sent += size;

    double cost_s = fmax(site_message_bits(topic, size) / bits_per_s, 1 / head.layout.params.fps);
    /* What one runs over counts towards the next, but a pause earns no burst. */
    site->due_s = fmax(site->due_s, now_s - fmin(cost_s, 0.1)) + cost_s;
}

/* One that cannot grow any more may go early, at the cost of the next. */
static void offer_held(struct site *site, bool is_complete)
{
    const double max_debt_s = 0.5;
    if (!site->held)
        return;
    double now_s = clock_monotonic_s();
    if (now_s + (is_complete ? max_debt_s : 0) >= site->due_s &&
        publisher_has_room(site->publisher))
        send_held(site, now_s);
    else if (is_complete || now_s > fmax(site->due_s, site->held_since_s) + max_wait_s)
        drop_held(site);
}

static bool continues(const struct site *site, const struct frame_info *next)
{
    struct frame_info held = site->held->info;
    held.time_s = site->held_until_s - held.duration_s;
    return merger_can_join(&held, next);
}

static void on_frame(void *context, struct frame *frame)
{
    struct site *site = context;
    const struct spectrum_params *params = dispatcher_params(site->dispatcher);
    if (site->held && !continues(site, &frame->info))
        offer_held(site, true);
    if (site->held) {
        site->held = frame_merge(site->held, frame);
    } else if (frame->info.generation == params->tuning.generation && !is_too_wide(params)) {
        site->held = frame_ref(frame);
        site->held_layout = present_layout(site);
        site->held_since_s = clock_monotonic_s();
    }
    site->held_until_s = frame->info.time_s + frame->info.duration_s;
    offer_held(site, false);
}

/* A burst beyond a second's allowance is paid for in the seconds after it. */
static void share_out(struct site *site)
{
    double used_s = fmin(publisher_get_status(site->publisher).queued_s - site->queued_s, 1);
    site->queued_s += used_s;
    site->spare_bits_per_s =
        site->bits_per_s * (1 - SITE_SPECTRUM_SHARE - used_s * SITE_QUEUED_SHARE);
}

static void on_change(void *context, unsigned changes)
{
    struct site *site = context;
    if (changes & (CHANGE_SILENCE | CHANGE_TICK))
        offer_held(site, false);
    if (changes & CHANGE_TICK)
        share_out(site);
    if (changes & (CHANGE_STATUS | CHANGE_TICK))
        publish_description(site);
}

struct site *site_create(struct publisher *publisher, struct dispatcher *dispatcher,
                         const struct sites_settings *settings)
{
    struct site *site = g_new(struct site, 1);
    *site = (struct site){
        publisher, dispatcher,
        g_strjoin("/", publisher_broker(publisher)->prefix, dispatcher_id(dispatcher),
                  SITES_VERSION_LEVEL, NULL),
        settings->mqtt_rate_kbps * 1e3,
        .subscriber = {.on_frame = on_frame, .on_change = on_change, .context = site}};
    struct site_description *description = &site->description;
    site_copy_text(description->name, sizeof description->name, settings->site_name);
    site_copy_text(description->url, sizeof description->url, settings->site_url);
    site_read_position(settings->site_position, &description->position, &(struct error){0});
    publisher_allow_queued(publisher, site->bits_per_s * SITE_QUEUED_SHARE);
    share_out(site);
    dispatcher_subscribe(dispatcher, FFT_STREAM_MAIN, &site->subscriber);
    publish_description(site);
    return site;
}

void site_close(struct site *site)
{
    dispatcher_unsubscribe(&site->subscriber);
    offer_held(site, true);
}

void site_destroy(struct site *site)
{
    g_free(site->topic);
    g_free(site);
}
