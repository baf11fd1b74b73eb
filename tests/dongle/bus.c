#include "bus.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define RELOAD_PERIOD_S 0.02

/* libusb's calls carry nothing from which the hardware could be reached. */
static struct { // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)
    pthread_mutex_t lock;
    struct dongle known[BUS_MAX_DONGLES];
    size_t known_count;
    struct dongle *plugged[BUS_MAX_DONGLES];
    size_t plugged_count;
    char *scenes;
    double loaded_s;
} bus = {.lock = PTHREAD_MUTEX_INITIALIZER};

double bus_now_s(void)
{
    struct timespec now; /* a crystal is not slewed */
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

struct dongle *bus_dongle(size_t index)
{
    return index < bus.plugged_count ? bus.plugged[index] : NULL;
}

void bus_finish(struct dongle *dongle, struct libusb_transfer *transfer,
                enum libusb_transfer_status status)
{
    g_queue_remove(&dongle->waiting, transfer);
    transfer->status = status;
    g_queue_push_tail(&dongle->holder->finished, transfer);
}

void bus_report(struct dongle *dongle)
{
    const char *folder = g_getenv("DONGLE_DIR");
    if (!folder || !folder[0])
        return;
    struct tuning now = chip_tuning(&dongle->chip, dongle->scene.ppm);
    dongle->power_ons += now.bias_tee && !dongle->was_powered;
    dongle->was_powered = now.bias_tee;
    g_autofree char *gain =
        isnan(now.gain_db) ? g_strdup("null") : g_strdup_printf("%.1f", now.gain_db);
    g_autofree char *report = g_strdup_printf(
        "{\"frequency_hz\": %.1f, \"sample_rate_hz\": %.3f, \"gain_db\": %s, \"bias_tee\": %d, "
        "\"has_powered\": %u, \"direct_sampling\": %d, \"opens\": %u, \"closes\": %u}\n",
        now.frequency_hz, now.sample_rate_hz, gain, now.bias_tee, dongle->power_ons,
        now.direct_sampling, dongle->opens, dongle->closes);
    if (g_strcmp0(report, dongle->report) == 0)
        return;

    /* Renamed by hand, since GLib's atomic write would wait for the disk. */
    g_autofree char *path = g_strdup_printf("%s/%s.json", folder, dongle->scene.serial);
    g_autofree char *draft = g_strconcat(path, ".new", NULL);
    if (g_file_set_contents_full(draft, report, -1, G_FILE_SET_CONTENTS_NONE, 0644, NULL))
        (void)rename(draft, path);
    g_free(dongle->report);
    dongle->report = g_steal_pointer(&report);
}

static bool is_stalled(const struct dongle *dongle)
{
    return dongle->scene.stall != 0 || dongle->opens <= dongle->scene.stall_opens;
}

static size_t room_in(const struct libusb_transfer *transfer)
{
    return (size_t)(transfer->length - transfer->actual_length) / 2;
}

size_t bus_waiting_bytes(void)
{
    size_t bytes = 0;
    for (size_t i = 0; i < bus.plugged_count; i++) {
        const GQueue *waiting = &bus.plugged[i]->waiting;
        if (waiting->head)
            bytes +=
                waiting->length * (size_t)((struct libusb_transfer *)waiting->head->data)->length;
    }
    return bytes;
}

double bus_time_to_fill_s(const struct dongle *dongle)
{
    if (!dongle->waiting.head || is_stalled(dongle))
        return INFINITY;
    return (double)(room_in(dongle->waiting.head->data) + 1) /
           chip_tuning(&dongle->chip, dongle->scene.ppm).sample_rate_hz;
}

static void sample_at_settled_frequency(struct dongle *dongle, struct tuning tuning, double now_s)
{
    tuning.frequency_hz = dongle->settled_hz;
    if (tuning.sample_rate_hz == 0 || is_stalled(dongle)) {
        dongle->sampled_until_s = now_s;
        return;
    }
    double due = floor((now_s - dongle->sampled_until_s) * tuning.sample_rate_hz);
    dongle->sampled_until_s += due / tuning.sample_rate_hz;
    double lost = CLAMP(dongle->scene.lose - dongle->lost_samples, 0, due);
    dongle->lost_samples += lost;
    due -= lost;

    while (due > 0 && dongle->waiting.head) {
        struct libusb_transfer *transfer = dongle->waiting.head->data;
        size_t count = (size_t)fmin(due, (double)room_in(transfer));
        generator_render(&dongle->generator, &dongle->scene, &tuning,
                         transfer->buffer + transfer->actual_length, count);
        transfer->actual_length += 2 * (int)count;
        due -= (double)count;
        if (room_in(transfer) == 0)
            bus_finish(dongle, transfer, LIBUSB_TRANSFER_COMPLETED);
    }
    dongle->generator.counter += (uint8_t)(uint64_t)(2 * (lost + fmax(due, 0)));
}

static void sample_until(struct dongle *dongle, double now_s)
{
    struct tuning tuning = chip_tuning(&dongle->chip, dongle->scene.ppm);
    if (tuning.frequency_hz != dongle->tuned_hz) {
        dongle->tuned_hz = tuning.frequency_hz;
        dongle->settles_at_s = dongle->sampled_until_s + dongle->scene.settle_ms / 1000;
    }
    if (dongle->settled_hz != dongle->tuned_hz && dongle->settles_at_s <= now_s) {
        sample_at_settled_frequency(dongle, tuning,
                                    fmax(dongle->settles_at_s, dongle->sampled_until_s));
        dongle->settled_hz = dongle->tuned_hz;
    }
    sample_at_settled_frequency(dongle, tuning, now_s);
}

static bool is_listed(const struct dongle *dongle)
{
    for (size_t i = 0; i < bus.plugged_count; i++)
        if (bus.plugged[i] == dongle)
            return true;
    return false;
}

/* Dongles may share a serial, as they do from the factory. */
static struct dongle *find_unlisted(const struct scene *scene)
{
    for (size_t i = 0; i < bus.known_count; i++)
        if (g_str_equal(bus.known[i].scene.serial, scene->serial) &&
            bus.known[i].scene.port == scene->port && !is_listed(&bus.known[i]))
            return &bus.known[i];
    g_assert(bus.known_count < BUS_MAX_DONGLES);
    return &bus.known[bus.known_count++];
}

static void plug(struct dongle *dongle)
{
    dongle->is_plugged = true;
    dongle->plugs++;
    dongle->chip = (struct chip){.is_r828d = dongle->scene.blog_v4 == 1,
                                 .is_r828s = dongle->scene.blog_v4 == 2,
                                 .is_fc0012 = dongle->scene.fc0012 != 0};
}

static void list_dongle(const char *line)
{
    struct scene scene;
    scene_parse(&scene, line);
    struct dongle *dongle = find_unlisted(&scene);
    if (scene.tone_count != dongle->scene.tone_count)
        dongle->generator.time_s = 0;
    dongle->scene = scene;
    if (!dongle->is_plugged) {
        plug(dongle);
        dongle->requests = 0;
        dongle->port = (uint8_t)(scene.port ? scene.port : (double)(dongle - bus.known) + 1);
    }
    dongle->chip.lacks_tuner = scene.no_tuner != 0;
    dongle->chip.hole_from_hz = scene.hole_from_hz;
    dongle->chip.hole_to_hz = scene.hole_to_hz;
    dongle->chip.warm_above_hz = scene.warm_above_hz;
    bus.plugged[bus.plugged_count++] = dongle;
}

static void unplug(struct dongle *dongle)
{
    while (dongle->waiting.head)
        bus_finish(dongle, dongle->waiting.head->data, LIBUSB_TRANSFER_NO_DEVICE);
    dongle->is_plugged = false;
    dongle->holder = NULL;
}

void bus_replug(struct dongle *dongle)
{
    unplug(dongle);
    plug(dongle);
}

static char *read_scenes(void)
{
    const char *folder = g_getenv("DONGLE_DIR");
    g_autofree char *path = folder && folder[0] ? g_build_filename(folder, "dongles", NULL) : NULL;
    char *text;
    if (path && g_file_get_contents(path, &text, NULL, NULL))
        return text;
    return g_strdup(g_getenv("DONGLE") ? g_getenv("DONGLE") : "tone=100.3e6:-20");
}

static void reload(void)
{
    g_autofree char *scenes = read_scenes();
    if (g_strcmp0(scenes, bus.scenes) == 0)
        return;
    g_auto(GStrv) lines = g_strsplit_set(scenes, ";\n", -1);
    bus.plugged_count = 0;
    for (char **line = lines; *line; line++)
        if (*g_strstrip(*line))
            list_dongle(*line);
    for (size_t i = 0; i < bus.known_count; i++)
        if (!is_listed(&bus.known[i]))
            unplug(&bus.known[i]);
    g_free(bus.scenes);
    bus.scenes = g_steal_pointer(&scenes);
}

void bus_lock(void)
{
    pthread_mutex_lock(&bus.lock);
    double now_s = bus_now_s();
    for (size_t i = 0; i < bus.plugged_count; i++)
        sample_until(bus.plugged[i], now_s);
    if (now_s - bus.loaded_s >= RELOAD_PERIOD_S) {
        bus.loaded_s = now_s;
        reload();
    }
}

void bus_unlock(void)
{
    pthread_mutex_unlock(&bus.lock);
}
