/* For cmocka tests of the inventory: a receiver that hears planted devices, second by second. */
#pragma once

#include "base/json.h"
#include "features/emitters/edits.h"
#include "features/emitters/labeller.h"
#include "support/unit.h"

enum {
    MAX_DEVICES = 8,
};

/* Sends a burst of 200 times its pulse in each period, while `period_s` is not 0. */
struct device {
    double period_s, next_s;
    double frequency_hz;
    double snr_db; /* at a gain of 30 dB. Below 8 it is not heard. */
    int id;        /* that a decoder reads, or 0 */
    float pulse_s;
    struct event_record first, last;
};

struct air {
    struct inventory *inventory;
    struct device devices[MAX_DEVICES];
    struct iq_tuning tuning;
    double time_s, clock_step_s;
    bool is_unplugged;
    unsigned notices[EMITTER_REMOVED + 1];
};

static inline void air_wake(void *context G_GNUC_UNUSED)
{
}

static inline void air_open(struct air *air, double learning_s)
{
    air->inventory = inventory_create(learning_s);
    inventory_set_waker(air->inventory, air_wake, NULL);
}

static inline struct air air_new(double learning_s)
{
    struct air air = {.tuning = {.frequency_hz = 434e6, .sample_rate_hz = 1e6, .gain_db = 30},
                      .time_s = 1.8e9};
    air_open(&air, learning_s);
    return air;
}

static inline struct device *air_add(struct air *air, int index, double period_s, double delay_s,
                                     double frequency_hz)
{
    air->devices[index] =
        (struct device){period_s, air->time_s + delay_s, frequency_hz, 30, .pulse_s = 5e-4F};
    return &air->devices[index];
}

static inline void air_send(struct air *air, struct device *device, double time_s)
{
    double snr_db = device->snr_db + air->tuning.gain_db - 30;
    if (air->is_unplugged || snr_db < 8 ||
        fabs(device->frequency_hz - air->tuning.frequency_hz) > air->tuning.sample_rate_hz / 2)
        return;
    char messages[80];
    g_snprintf(messages, sizeof messages, "[{\"model\":\"M\",\"id\":%d,\"value\":%.0f}]",
               device->id, time_s);
    struct event_record record = {
        .event = {time_s + air->clock_step_s, 200 * device->pulse_s, device->frequency_hz, 1e4,
                  snr_db - 60, .snr_db = snr_db, .tuning = air->tuning},
        .findings = {MODULATION_OOK, CODING_PPM, .pulse_width_count = 1, .gap_width_count = 1,
                     .pulse_widths_s = {device->pulse_s}, .gap_widths_s = {2 * device->pulse_s}},
        .messages = device->id ? messages : NULL};
    record.emitter = inventory_labeller(air->inventory).label(air->inventory, &record, NULL);
    record.messages = NULL;
    device->last = record;
    device->first = device->first.emitter ? device->first : record;
}

static inline void air_take_notices(struct air *air)
{
    for (struct emitter_notice notice; inventory_take_notice(air->inventory, &notice);)
        air->notices[notice.type]++;
}

static inline void air_run(struct air *air, int duration_s)
{
    for (int second = 0; second < duration_s; second++) {
        air->time_s++;
        for (struct device *device = air->devices; device < air->devices + MAX_DEVICES; device++) {
            if (device->period_s > 0 && device->next_s < air->time_s) {
                air_send(air, device, device->next_s);
                device->next_s += device->period_s;
            }
        }
        struct event_watch watch = {air->tuning, air->time_s + air->clock_step_s, 1};
        if (!air->is_unplugged)
            inventory_labeller(air->inventory).on_watch(air->inventory, &watch);
        air_take_notices(air);
    }
}

static inline uint64_t emitter_of(const struct air *air, const struct event_record *record)
{
    return inventory_labeller(air->inventory).resolve(air->inventory, record);
}

/* NAN for null. `key` may be "identity", for the id in that. */
static inline double number_of(const struct air *air, uint64_t id, const char *key)
{
    g_autoptr(cJSON) json = inventory_get(air->inventory, id, EMITTER_PRIVATE | EMITTER_DETAIL);
    const cJSON *item = cJSON_GetObjectItem(json, key);
    assert_non_null(item);
    return cJSON_GetNumberValue(cJSON_IsObject(item) ? cJSON_GetObjectItem(item, "id") : item);
}

static inline void assert_text(const struct air *air, uint64_t id, const char *key,
                               const char *text)
{
    g_autoptr(cJSON) json = inventory_get(air->inventory, id, 0);
    assert_true(cJSON_IsString(cJSON_GetObjectItem(json, key)));
    assert_string_equal(cJSON_GetObjectItem(json, key)->valuestring, text);
}

static inline unsigned count_listed(const struct air *air)
{
    return inventory_get_counts(air->inventory).listed;
}

static inline void change(const struct air *air, uint64_t id, const char *text)
{
    struct error err;
    g_autoptr(cJSON) body = cJSON_Parse(text);
    assert_true(inventory_change(air->inventory, id, body, &err));
}

static inline uint64_t regroup(const struct air *air, uint64_t id, const char *text)
{
    struct error err;
    g_autoptr(cJSON) body = cJSON_Parse(text);
    if (!inventory_regroup(air->inventory, &id, body, &err))
        fail_msg("%s", err.text);
    return id;
}

#define assert_alerts(air, new, silent, back)                                                      \
    do {                                                                                           \
        assert_int_equal((air)->notices[EMITTER_NEW], new);                                        \
        assert_int_equal((air)->notices[EMITTER_SILENT], silent);                                  \
        assert_int_equal((air)->notices[EMITTER_BACK], back);                                      \
    } while (0)
