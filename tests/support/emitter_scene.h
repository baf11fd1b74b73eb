/* A seeded street of 30 devices, as the events that they would give: five share a frequency, two
 * are of one model, and some send at will. They drift with the day's temperature, fade, jitter,
 * collide and change batteries, and their findings scatter and are sometimes wrong. */
#pragma once

#include <glib.h>
#include <math.h>
#include <stdio.h>

#include "features/emitters/labeller.h"

enum {
    SCENE_DEVICES = 30,
    SCENE_DAY_S = 86400,
};

#define SCENE_START_S 1.8e9
#define SCENE_TUNING                                                                               \
    ((struct iq_tuning){.frequency_hz = 433.92e6, .sample_rate_hz = 2.4e6, .gain_db = 30})

struct scene_device {
    int model, id;
    bool is_decodable;
    struct findings findings;
    double frequency_hz, drift_hz, bandwidth_hz, snr_db;
    double period_s; /* 0 for one that sends at will, about every `interval_s` */
    double interval_s, jitter_s, period_drift;
    double burst_s, gap_s;
    int bursts;
    bool is_held; /* for as long as its button is */
    double battery_s;
};

struct scene_burst {
    int device;
    unsigned transmission;
    int id;
    double time_s, duration_s, frequency_hz, snr_db;
    bool is_collided;
    unsigned event; /* that holds it */
};

struct scene_result {
    unsigned transmissions, right, spurious, missing, false_silences;
    double worst_period_error;
    unsigned events;
};

static inline double scene_normal(GRand *random)
{
    return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

static inline double scene_log_uniform(GRand *random, double low, double high)
{
    return exp(g_rand_double_range(random, log(low), log(high)));
}

static inline struct findings scene_findings(GRand *random)
{
    if (g_rand_double(random) < 0.3)
        return (struct findings){MODULATION_FSK, CODING_NRZ, scene_log_uniform(random, 2e3, 4e4),
                                 .deviation_hz = scene_log_uniform(random, 1e4, 5e4)};
    float unit_s = (float)scene_log_uniform(random, 200e-6, 1e-3);
    enum coding coding = g_rand_int_range(random, CODING_PWM, CODING_MANCHESTER + 1);
    float ratio = coding == CODING_PWM ? 3 : 2, gap_s = coding == CODING_PPM ? 2 * unit_s : unit_s;
    return (struct findings){MODULATION_OOK,
                             coding,
                             .pulse_width_count = coding == CODING_PPM ? 1 : 2,
                             .gap_width_count = 3,
                             .pulse_widths_s = {unit_s, ratio * unit_s},
                             .gap_widths_s = {gap_s, ratio * gap_s, 8 * gap_s}};
}

static inline void scene_make_devices(GRand *random, struct scene_device *devices)
{
    for (int i = 0; i < SCENE_DEVICES; i++) {
        struct scene_device *device = &devices[i];
        *device = (struct scene_device){.model = i,
                                        .id = 10 + i,
                                        .is_decodable = i < 7 || g_rand_double(random) < 0.7,
                                        .findings = scene_findings(random),
                                        .snr_db = g_rand_double_range(random, 12, 38),
                                        .burst_s = scene_log_uniform(random, 0.01, 0.3),
                                        .gap_s = g_rand_double_range(random, 0.03, 0.3),
                                        .bursts = g_rand_int_range(random, 1, 4),
                                        .battery_s = INFINITY};
        bool is_ook = device->findings.modulation == MODULATION_OOK;
        device->frequency_hz = 433.92e6 + (i < 5 ? 0 : g_rand_double_range(random, -4e5, 4e5));
        device->drift_hz = g_rand_double_range(random, -1, 1) * (is_ook ? 8e3 : 2e3);
        device->bandwidth_hz = is_ook ? 12e3 : 2.5 * device->findings.deviation_hz;
        if (i >= SCENE_DEVICES - 6) {
            device->interval_s = scene_log_uniform(random, 600, 20000);
            device->is_held = i % 2;
            continue;
        }
        device->period_s = scene_log_uniform(random, 16, 900);
        device->jitter_s =
            i % 8 == 7 ? 0.03 * device->period_s : scene_log_uniform(random, 1e-3, 0.2);
        device->period_drift = i % 3 ? 2e-5 : 3e-3;
        if (i % 7 == 5)
            device->battery_s = g_rand_double_range(random, 0.2, 5) * SCENE_DAY_S;
    }
    /* Twins, with only their crystals to tell them apart. */
    devices[6] = devices[5];
    devices[6].id = 16;
    devices[6].battery_s = INFINITY;
    devices[6].frequency_hz += g_rand_double_range(random, -2e3, 2e3);
    devices[6].snr_db += g_rand_double_range(random, -3, 3);
    devices[6].period_s *= 1 + (g_rand_boolean(random) ? 5e-5 : 0.03) * scene_normal(random);
}

static inline void scene_add_device(GRand *random, const struct scene_device *device, int index,
                                    double duration_s, unsigned *transmissions, GArray *bursts)
{
    double time_s = g_rand_double(random) * (device->period_s + device->interval_s), fade_db = 0;
    bool has_new_battery = false;
    while (time_s < duration_s) {
        double warmth = sin(2 * G_PI * time_s / SCENE_DAY_S);
        if (time_s > device->battery_s && !has_new_battery) {
            has_new_battery = true;
            time_s += g_rand_double_range(random, 60, 300);
        }
        fade_db = 0.8 * fade_db + 0.6 * 3.5 * scene_normal(random);
        struct scene_burst burst = {
            index,
            (*transmissions)++,
            device->id + 100 * has_new_battery,
            time_s + device->jitter_s * scene_normal(random),
            device->burst_s * (device->is_held ? g_rand_int_range(random, 3, 12) : 1),
            device->frequency_hz + device->drift_hz * warmth + 300 * scene_normal(random),
            .snr_db = device->snr_db + fade_db};
        bool is_missed = g_rand_double(random) < 0.08;
        for (int i = 0; i < device->bursts && !is_missed; i++) {
            if (burst.snr_db + scene_normal(random) > 6 && g_rand_double(random) > 0.03)
                g_array_append_val(bursts, burst);
            burst.time_s += burst.duration_s + device->gap_s;
        }
        time_s += device->period_s > 0 ? device->period_s * (1 + device->period_drift * warmth)
                                       : 15 - device->interval_s * log(1 - g_rand_double(random));
    }
}

static inline struct findings scene_measure(GRand *random, const struct scene_device *device,
                                            const struct scene_burst *burst)
{
    double chance = g_rand_double(random);
    if (chance < (burst->is_collided ? 0.7 : burst->snr_db < 12 ? 0.6 : 0.04))
        return (struct findings){.modulation = MODULATION_UNKNOWN};
    struct findings found = chance > 0.98 ? scene_findings(random) : device->findings;
    found.carrier_hz = burst->frequency_hz + 200 * scene_normal(random);
    found.symbol_rate_hz *= 1 + 0.01 * scene_normal(random);
    found.deviation_hz *= 1 + 0.04 * scene_normal(random);
    float bias_s = (float)((burst->snr_db - 25) * 1e-6);
    for (int i = 0; i < FINDINGS_MAX_WIDTHS; i++) {
        found.pulse_widths_s[i] =
            (found.pulse_widths_s[i] + bias_s) * (1 + 0.015 * scene_normal(random));
        found.gap_widths_s[i] =
            (found.gap_widths_s[i] - bias_s) * (1 + 0.015 * scene_normal(random));
    }
    if (found.gap_width_count > 0 && g_rand_double(random) < 0.2)
        found.gap_width_count--;
    if (g_rand_double(random) < 0.1)
        found.coding = g_rand_int_range(random, CODING_NONE, CODING_NRZ + 1);
    return found;
}

static inline int scene_by_time(const void *a, const void *b)
{
    double first = ((const struct scene_burst *)a)->time_s,
           second = ((const struct scene_burst *)b)->time_s;
    return (first > second) - (first < second);
}

struct scene_event {
    struct event_record record;
    char messages[160];
    unsigned number;
};

static inline int scene_by_end(const void *a, const void *b)
{
    const struct event *first = &((const struct scene_event *)a)->record.event,
                       *second = &((const struct scene_event *)b)->record.event;
    double difference = first->time_s + first->duration_s - second->time_s - second->duration_s;
    return (difference > 0) - (difference < 0);
}

/* Makes one event of the burst at `first` and of those that collide with it. The strongest owns it.
 */
static inline struct scene_event scene_make_event(GRand *random, const struct scene_device *devices,
                                                  GArray *bursts, guint first, bool decodes)
{
    struct scene_burst *all = (struct scene_burst *)bursts->data, *strongest = &all[first];
    double end_s = strongest->time_s + strongest->duration_s;
    double half_hz = devices[strongest->device].bandwidth_hz / 2;
    double low_hz = strongest->frequency_hz - half_hz, high_hz = strongest->frequency_hz + half_hz;
    all[first].event = first + 1;
    for (guint i = first + 1; i < bursts->len && all[i].time_s < end_s + 0.012; i++) {
        half_hz = devices[all[i].device].bandwidth_hz / 2;
        if (all[i].event || all[i].frequency_hz + half_hz < low_hz ||
            all[i].frequency_hz - half_hz > high_hz)
            continue;
        all[i].event = first + 1;
        all[i].is_collided = all[first].is_collided = true;
        end_s = fmax(end_s, all[i].time_s + all[i].duration_s);
        low_hz = fmin(low_hz, all[i].frequency_hz - half_hz);
        high_hz = fmax(high_hz, all[i].frequency_hz + half_hz);
        strongest = all[i].snr_db > strongest->snr_db ? &all[i] : strongest;
    }
    const struct scene_device *device = &devices[strongest->device];
    double width_hz = (high_hz - low_hz) * pow(2, (strongest->snr_db - 25) / 15);
    double duration_s = (end_s - all[first].time_s + 5e-4 * scene_normal(random)) *
                        (strongest->snr_db < 9 ? g_rand_double_range(random, 0.3, 1) : 1);
    struct scene_event made = {
        .record = {.event = {.time_s = SCENE_START_S + all[first].time_s,
                             .duration_s = duration_s,
                             .frequency_hz =
                                 (low_hz + high_hz) / 2 + width_hz / 20 * scene_normal(random),
                             .bandwidth_hz = width_hz,
                             .peak_dbfs = strongest->snr_db - 60 + 0.5 * scene_normal(random),
                             .snr_db = strongest->snr_db,
                             .tuning = SCENE_TUNING},
                   .findings = scene_measure(random, device, strongest)},
        .number = first};
    if (decodes && device->is_decodable && strongest->snr_db > 11 &&
        g_rand_double(random) < (strongest->is_collided ? 0.3 : 0.9)) {
        int id = g_rand_double(random) < 0.003 ? g_rand_int_range(random, 300, 999) : strongest->id;
        bool is_claimed_twice = device->model % 5 == 0 && g_rand_boolean(random);
        g_snprintf(made.messages, sizeof made.messages,
                   is_claimed_twice
                       ? "[{\"model\":\"M%d\",\"id\":%d},{\"model\":\"Loose\",\"id\":%d}]"
                       : "[{\"model\":\"M%d\",\"id\":%d,\"value\":%d}]",
                   device->model, id, g_rand_int_range(random, 0, 200));
    }
    return made;
}

static inline void scene_wake(void *context G_GNUC_UNUSED)
{
}

/* The receiver is off for an hour of each third day. */
static inline bool scene_is_off(double time_s)
{
    return fmod(time_s - SCENE_START_S + 2 * SCENE_DAY_S, 3 * SCENE_DAY_S) < 3600;
}

static inline void scene_play(struct inventory *inventory, GArray *events,
                              struct scene_result *result)
{
    struct event_labeller labeller = inventory_labeller(inventory);
    double watched_s = SCENE_START_S;
    inventory_set_waker(inventory, scene_wake, NULL);
    for (guint i = 0; i < events->len; i++) {
        struct scene_event *made = &g_array_index(events, struct scene_event, i);
        const struct event *event = &made->record.event;
        while (watched_s + 5 < event->time_s + event->duration_s) {
            watched_s += 5;
            if (!scene_is_off(watched_s))
                labeller.on_watch(inventory, &(struct event_watch){SCENE_TUNING, watched_s, 5});
        }
        made->record.messages = made->messages[0] ? made->messages : NULL;
        if (!scene_is_off(event->time_s))
            made->record.emitter = labeller.label(inventory, &made->record, NULL);
        for (struct emitter_notice notice; inventory_take_notice(inventory, &notice);)
            result->false_silences += notice.type == EMITTER_SILENT;
    }
    inventory_flush(inventory);
}

/* Each device has the one emitter that most of its transmissions went to, and no two share one. */
static inline void scene_judge(struct inventory *inventory, const struct scene_device *devices,
                               const GArray *owners, const GArray *ids, bool is_verbose,
                               struct scene_result *result)
{
    struct inventory_filter filter = inventory_filter_all();
    cJSON *list = inventory_list(inventory, &filter, EMITTER_PRIVATE);
    bool is_found[SCENE_DEVICES] = {0};
    unsigned totals[SCENE_DEVICES] = {0};
    for (guint i = 0; i < owners->len; i++)
        totals[g_array_index(owners, int, i)]++;
    result->transmissions = owners->len;
    for (const cJSON *emitter = list->child; emitter; emitter = emitter->next) {
        uint64_t id = (uint64_t)cJSON_GetObjectItem(emitter, "id")->valuedouble;
        unsigned counts[SCENE_DEVICES] = {0}, best = 0;
        for (guint i = 0; i < owners->len; i++)
            counts[g_array_index(owners, int, i)] += g_array_index(ids, uint64_t, i) == id;
        for (unsigned i = 0; i < SCENE_DEVICES; i++)
            best = counts[i] > counts[best] ? i : best;
        bool is_its_own = !is_found[best] && 2 * counts[best] > totals[best];
        double period_s = cJSON_GetNumberValue(cJSON_GetObjectItem(emitter, "period_s"));
        double error = devices[best].period_s > 0 ? fabs(period_s / devices[best].period_s - 1)
                       : isnan(period_s)          ? 0
                                                  : 1;
        error = isnan(error) ? 1 : error;
        is_found[best] |= is_its_own;
        result->spurious += !is_its_own;
        result->right += is_its_own ? counts[best] : 0;
        result->worst_period_error = fmax(result->worst_period_error, is_its_own ? error : 0);
        if (is_verbose && (!is_its_own || error > 0.01 || counts[best] < 0.9 * totals[best]))
            printf("  emitter %d (count %d, period %.3f) has %u of the %u of device %u (period "
                   "%.3f, SNR %.0f)\n",
                   (int)id, cJSON_GetObjectItem(emitter, "count")->valueint, period_s, counts[best],
                   totals[best], best, devices[best].period_s, devices[best].snr_db);
    }
    for (unsigned i = 0; i < SCENE_DEVICES; i++)
        result->missing += !is_found[i] && totals[i] >= 3;
    cJSON_Delete(list);
}

/* A transmission counts if any of its bursts is in an event, and goes where most of those go. */
static inline struct scene_result scene_run(guint32 seed, double duration_s, bool decodes,
                                            bool is_verbose)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct scene_device devices[SCENE_DEVICES];
    scene_make_devices(random, devices);
    g_autoptr(GArray) bursts = g_array_new(false, false, sizeof(struct scene_burst));
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct scene_event));
    unsigned count = 0;
    for (int i = 0; i < SCENE_DEVICES; i++)
        scene_add_device(random, &devices[i], i, duration_s, &count, bursts);
    g_array_sort(bursts, scene_by_time);
    for (guint i = 0; i < bursts->len; i++) {
        if (g_array_index(bursts, struct scene_burst, i).event)
            continue;
        struct scene_event made = scene_make_event(random, devices, bursts, i, decodes);
        g_array_append_val(events, made);
    }
    g_array_sort(events, scene_by_end);
    struct scene_result result = {.events = events->len};
    struct inventory *inventory = inventory_create(3600);
    scene_play(inventory, events, &result);

    g_autofree uint64_t *resolved = g_new0(uint64_t, bursts->len);
    for (guint i = 0; i < events->len; i++) {
        const struct scene_event *made = &g_array_index(events, struct scene_event, i);
        resolved[made->number] = inventory_labeller(inventory).resolve(inventory, &made->record);
    }
    g_autoptr(GArray) owners = g_array_new(false, false, sizeof(int));
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint64_t));
    g_autofree int *votes = g_new0(int, count);
    g_autofree guint *places = g_new0(guint, count);
    for (guint i = 0; i < bursts->len; i++) {
        const struct scene_burst *burst = &g_array_index(bursts, struct scene_burst, i);
        uint64_t id = resolved[burst->event - 1];
        if (scene_is_off(SCENE_START_S + burst->time_s))
            continue;
        if (!places[burst->transmission]) {
            g_array_append_val(owners, burst->device);
            places[burst->transmission] = g_array_append_val(ids, id)->len;
        }
        uint64_t *kept = &g_array_index(ids, uint64_t, places[burst->transmission] - 1);
        *kept = votes[burst->transmission] == 0 ? id : *kept;
        votes[burst->transmission] += *kept == id ? 1 : -1;
    }
    scene_judge(inventory, devices, owners, ids, is_verbose, &result);
    inventory_destroy(inventory);
    return result;
}
