/* An RTL-SDR dongle as a source, through librtlsdr's asynchronous API. */
#include <glib.h>
#include <libusb.h>
#include <string.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "source/arrivals.h"
#include "source/rtlsdr_device.h"
#include "source/rtlsdr_tuning.h"

#define PREFIX "rtlsdr"
/* The tuner's 5 ms, and as much again for the dongle's FIFO and the error in timing its blocks. */
#define SETTLING_S 0.010
#define LONGEST_BLOCK_S 0.009
#define MAX_PPM 488 /* what the resampler's 14-bit correction holds */

enum {
    MAX_BLOCK_BYTES = 32768
};

struct radio {
    char *serial;        /* NULL for any; once one has been opened, that one's */
    GHashTable *holders; /* by serial, the enum usb_holder at the last refusal as busy */
    rtlsdr_dev_t *device;
    struct rtlsdr_tuning tuning;
};

static bool radio_claims(const char *name)
{
    return g_ascii_strcasecmp(name, PREFIX) == 0 ||
           g_ascii_strncasecmp(name, PREFIX ":", strlen(PREFIX ":")) == 0;
}

static void *radio_create(const char *name, struct traits *traits, struct error *err)
{
    const char *colon = strchr(name, ':');
    g_autofree char *serial = colon ? g_strstrip(g_strdup(colon + 1)) : NULL;
    if (serial && !serial[0]) {
        error_set(err, ERROR_INVALID, "source: a serial must follow \"" PREFIX ":\"");
        return NULL;
    }
    rtlsdr_device_common_traits(traits);
    struct radio *radio = g_new0(struct radio, 1);
    radio->serial = g_steal_pointer(&serial);
    radio->holders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return radio;
}

static void radio_destroy(void *self)
{
    struct radio *radio = self;
    g_hash_table_unref(radio->holders);
    g_free(radio->serial);
    g_free(radio);
}

static bool radio_resolve(const void *self, struct source_config *config, struct error *err)
{
    (void)self;
    backend_fill_radio_defaults(config);
    config->format = IQ_CU8;
    config->frequency_hz = round(config->frequency_hz);
    config->ppm = round(config->ppm);
    if (config->sample_rate_hz >= 1 && config->sample_rate_hz <= RTLSDR_CRYSTAL_HZ)
        config->sample_rate_hz = rtlsdr_tuning_exact_rate_hz(config->sample_rate_hz);
    if (fabs(config->ppm) > MAX_PPM)
        return error_set(err, ERROR_INVALID, "ppm: an RTL-SDR corrects from -%d to %d", MAX_PPM,
                         MAX_PPM);
    if (config->frequency_hz < 0 || config->frequency_hz > RTLSDR_HIGHEST_HZ)
        return error_set(err, ERROR_INVALID,
                         "frequency_hz: %s is out of range for any RTL-SDR; most tune from 24 MHz "
                         "to 1.766 GHz, and none past 2.2 GHz",
                         quantity_format(config->frequency_hz, "Hz").text);
    return true;
}

/* Every failed rtlsdr_open prints, so a busy dongle is left alone until it changes hands. */
static int open_unless_held(struct radio *radio, uint32_t index, const char *serial)
{
    enum usb_holder before = GPOINTER_TO_INT(g_hash_table_lookup(radio->holders, serial));
    if (before != USB_HOLDER_NONE && before == rtlsdr_device_holder(serial))
        return LIBUSB_ERROR_BUSY;
    int code = rtlsdr_open(&radio->device, index);
    if (code == LIBUSB_ERROR_BUSY)
        g_hash_table_insert(radio->holders, g_strdup(serial),
                            GINT_TO_POINTER(rtlsdr_device_holder(serial)));
    else
        g_hash_table_remove(radio->holders, serial);
    return code;
}

static enum open_result refusal(const struct radio *radio, int code,
                                const struct rtlsdr_identity *identity, struct error *err)
{
    rtlsdr_device_explain(code, identity, err);
    bool is_watched = g_hash_table_lookup(radio->holders, identity->serial) != NULL;
    return is_watched ? OPEN_ABSENT : OPEN_FAILED;
}

static void explain_absence(const struct radio *radio, const char *others, struct error *err)
{
    if (!radio->serial)
        error_set(err, ERROR_DEVICE, "no RTL-SDR dongle found; plug one in, or try --source demo");
    else
        error_set(err, ERROR_DEVICE, "no RTL-SDR dongle with serial %s; plugged in: %s",
                  radio->serial, others[0] ? others : "none");
}

/* Indexes change with every unplug, so the first dongle opened is the one to wait for. */
static void adopt(struct radio *radio, const struct rtlsdr_identity *identity,
                  struct traits *traits)
{
    if (!radio->serial)
        radio->serial = g_strdup(identity->serial);
    radio->tuning = (struct rtlsdr_tuning){0};
    rtlsdr_device_learn(radio->device, identity, traits);
}

static enum open_result radio_open(void *self, struct traits *traits, struct error *err)
{
    struct radio *radio = self;
    g_autoptr(GString) others = g_string_new(NULL);
    enum open_result result = OPEN_ABSENT;
    bool is_explained = false;
    uint32_t count = rtlsdr_get_device_count();
    for (uint32_t index = 0; index < count; index++) {
        struct rtlsdr_identity identity;
        int code = rtlsdr_device_identify(index, &identity);
        if (code != 0) {
            if (!is_explained)
                rtlsdr_device_explain(code, &identity, err);
            is_explained = true;
        } else if (radio->serial && g_ascii_strcasecmp(radio->serial, identity.serial) != 0) {
            g_string_append_printf(others, "%s%s", others->len ? ", " : "", identity.serial);
        } else {
            code = open_unless_held(radio, index, identity.serial);
            if (radio->device) {
                adopt(radio, &identity, traits);
                return OPEN_DONE;
            }
            result = refusal(radio, code, &identity, err);
            is_explained = true;
        }
    }
    if (!is_explained)
        explain_absence(radio, others->str, err);
    return result;
}

static bool radio_tune(void *self, const struct source_config *config, struct error *err)
{
    struct radio *radio = self;
    return rtlsdr_tuning_apply(radio->device, &radio->tuning, config, err);
}

static void radio_prepare(void *self)
{
    struct radio *radio = self;
    rtlsdr_reset_buffer(radio->device);
}

static void radio_interrupt(void *self)
{
    struct radio *radio = self;
    rtlsdr_cancel_async(radio->device);
}

static void radio_close(void *self)
{
    struct radio *radio = self;
    if (radio->tuning.config.bias_tee)
        rtlsdr_set_bias_tee(radio->device, 0);
    rtlsdr_close(radio->device);
    radio->device = NULL;
}

struct reading {
    struct feed *feed;
    struct arrivals clock;
};

static void on_buffer(unsigned char *bytes, uint32_t length, void *context)
{
    struct reading *reading = context;
    size_t count = length / 2;
    if (count == 0)
        return;
    struct sample_timing timing = arrivals_observe(&reading->clock, count, clock_monotonic_s());
    feed_deliver(reading->feed,
                 &(struct delivery){bytes, count, timing.lost, timing.taken_s - SETTLING_S});
}

/* A power of two, since librtlsdr replaces any length that is no multiple of 512. */
static uint32_t block_bytes(double sample_rate_hz)
{
    uint32_t bytes = MAX_BLOCK_BYTES;
    while (bytes > 2 * sample_rate_hz * LONGEST_BLOCK_S)
        bytes /= 2;
    return bytes;
}

static bool radio_stream(void *self, const struct source_config *config, struct feed *feed,
                         struct error *err)
{
    struct radio *radio = self;
    struct reading reading = {.feed = feed};
    arrivals_start(&reading.clock, config->sample_rate_hz, clock_monotonic_s());
    rtlsdr_read_async(radio->device, on_buffer, &reading, ARRIVALS_QUEUE_BLOCKS,
                      block_bytes(config->sample_rate_hz));
    /* The result means little: any return that we did not ask for is a loss. */
    return feed_should_stop(feed) ||
           error_set(err, ERROR_DEVICE, "the dongle was unplugged, or its USB link failed");
}

const struct backend rtlsdr_backend = {
    .stall_error = "the dongle has stopped sending samples; reopening it (if this goes on, check "
                   "its cable and power)",
    .claims = radio_claims,
    .create = radio_create,
    .resolve = radio_resolve,
    .destroy = radio_destroy,
    .open = radio_open,
    .tune = radio_tune,
    .prepare = radio_prepare,
    .interrupt = radio_interrupt,
    .close = radio_close,
    .stream = radio_stream,
};
