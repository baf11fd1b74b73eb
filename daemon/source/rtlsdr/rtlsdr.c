/* An RTL-SDR dongle as a source, through librtlsdr's asynchronous API. */
#include <glib.h>
#include <libusb.h>
#include <string.h>

#include "base/clock.h"
#include "source/reservation.h"
#include "source/rtlsdr/device.h"
#include "source/rtlsdr/tuning.h"
#include "source/sample_clock.h"

#define PREFIX "rtlsdr"
/* The tuner's 5 ms, and as much again for the dongle's FIFO and the error in timing its blocks. */
#define SETTLING_S 0.010
/* A sweep cannot spare the second half, and librtlsdr has seen the tuner lock by then. */
#define HOP_SETTLING_S 0.005
#define LONGEST_BLOCK_S 0.009
/* Retunes take most of a sweep's time, so it pays to see as much as possible at each. */
#define SWEEP_RATE_HZ 2.88e6

enum {
    MAX_BLOCK_BYTES = 32768,
    QUEUE_BLOCKS = 96,
    /* The next retune waits for the block that ends a hop. */
    HOP_BLOCK_BYTES = 4096,
};

struct radio {
    char *serial;        /* NULL for any; else the named or the adopted dongle's */
    bool is_on_trial;    /* the serial is a dongle's that no settings have suited yet */
    int first_index;     /* -1, or where the dongle was at start */
    GHashTable *holders; /* by serial, the enum usb_holder at the last refusal as busy */
    rtlsdr_dev_t *device;
    struct rtlsdr_tuning tuning;
    _Atomic double quickest_hop_s; /* of this stream's retunes; 0 before the first */
};

static bool radio_matches(const char *name)
{
    return g_ascii_strcasecmp(name, PREFIX) == 0 ||
           g_ascii_strncasecmp(name, PREFIX ":", strlen(PREFIX ":")) == 0;
}

static void *radio_create(const char *name, struct capabilities *capabilities, struct error *err)
{
    const char *colon = strchr(name, ':');
    g_autofree char *serial = colon ? g_strstrip(g_strdup(colon + 1)) : NULL;
    if (serial && !serial[0]) {
        error_set(err, ERROR_INVALID, "source: a serial must follow \"" PREFIX ":\"");
        return NULL;
    }
    guint64 index = 0;
    bool is_index = serial && serial[0] == '#' &&
                    g_ascii_string_to_unsigned(serial + 1, 10, 0, INT_MAX, &index, NULL);
    rtl2832_init_capabilities(capabilities, "rtlsdr", "RTL-SDR");
    struct radio *radio = g_new0(struct radio, 1);
    radio->first_index = is_index ? (int)index : -1;
    radio->serial = is_index ? NULL : g_steal_pointer(&serial);
    radio->holders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (radio->serial)
        reservation_make(radio, radio->serial);
    return radio;
}

static bool radio_resolve(const void *self, struct source_config *config, struct error *err)
{
    if (config->is_sweeping && isnan(config->sample_rate_hz))
        config->sample_rate_hz = SWEEP_RATE_HZ;
    return rtl2832_resolve(self, config, err);
}

static void radio_destroy(void *self)
{
    struct radio *radio = self;
    reservation_cancel(radio);
    g_hash_table_unref(radio->holders);
    g_free(radio->serial);
    g_free(radio);
}

/* Every failed rtlsdr_open prints, so a busy dongle is left alone until it changes hands. */
static int open_unless_held(struct radio *radio, uint32_t index,
                            const struct rtlsdr_identity *identity)
{
    const char *serial = identity->serial;
    enum usb_holder before = GPOINTER_TO_INT(g_hash_table_lookup(radio->holders, serial));
    if (before != USB_HOLDER_NONE && before == rtlsdr_device_holder(serial))
        return LIBUSB_ERROR_BUSY;
    int code = rtlsdr_device_open(index, identity, &radio->device);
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

/* A wedged dongle's strings all read as empty. */
static const char *listed_serial(const struct rtlsdr_identity *identity)
{
    if (identity->serial[0])
        return identity->serial;
    return identity->maker[0] ? "one with no serial"
                              : "one whose serial cannot be read (plug it in again)";
}

static void explain_absence(const struct radio *radio, const char *others, struct error *err)
{
    if (!radio->serial && radio->first_index >= 0)
        error_set(err, ERROR_DEVICE, "no RTL-SDR dongle at index %d", radio->first_index);
    else if (!radio->serial)
        error_set(err, ERROR_DEVICE, "no RTL-SDR dongle found; plug one in, or try --source demo");
    else
        error_set(err, ERROR_DEVICE, "no RTL-SDR dongle with serial %s; plugged in: %s",
                  radio->serial, others[0] ? others : "none");
}

/* Indexes change with every unplug, so the one to wait for is the dongle that had the index, or
 * else the first that suits. */
static void adopt(struct radio *radio, const struct rtlsdr_identity *identity,
                  struct capabilities *capabilities)
{
    radio->is_on_trial = !radio->serial && radio->first_index < 0;
    if (!radio->serial)
        radio->serial = g_strdup(identity->serial);
    reservation_make(radio, radio->serial);
    radio->tuning = (struct rtlsdr_tuning){0};
    rtlsdr_device_learn(radio->device, identity, capabilities);
}

/* Dongles may share a serial, and then there is one for each of the first in line. */
static bool is_spoken_for(const struct radio *radio, const char *serial, uint32_t count)
{
    unsigned rank = reservation_rank(radio, serial);
    unsigned twins = 0;
    for (uint32_t index = 0; rank > 0 && index < count; index++) {
        struct rtlsdr_identity other;
        twins += rtlsdr_device_identify(index, &other) == 0 && g_str_equal(other.serial, serial);
    }
    return rank > 0 && twins <= rank;
}

static enum open_result radio_open(void *self, struct capabilities *capabilities, struct error *err)
{
    struct radio *radio = self;
    g_autoptr(GString) others = g_string_new(NULL);
    enum open_result result = OPEN_ABSENT;
    bool is_explained = false;
    uint32_t count = rtlsdr_get_device_count();
    for (uint32_t step = 0; step < count; step++) {
        /* From the chosen index, since a dongle before it may have the same serial. */
        uint32_t index = ((uint32_t)MAX(radio->first_index, 0) + step) % count;
        if (!radio->serial && radio->first_index >= 0 && index != (uint32_t)radio->first_index)
            continue;
        struct rtlsdr_identity identity;
        int code = rtlsdr_device_identify(index, &identity);
        if (code != 0) {
            if (!is_explained)
                rtlsdr_device_explain(code, &identity, err);
            is_explained = true;
        } else if (radio->serial && g_ascii_strcasecmp(radio->serial, identity.serial) != 0) {
            g_string_append_printf(others, "%s%s", others->len ? ", " : "",
                                   listed_serial(&identity));
        } else if (is_spoken_for(radio, identity.serial, count)) {
            if (!is_explained)
                error_set(err, ERROR_DEVICE,
                          "the dongle with serial %s belongs to another receiver; plug in one more",
                          identity.serial);
            is_explained = true;
        } else {
            code = open_unless_held(radio, index, &identity);
            if (radio->device) {
                adopt(radio, &identity, capabilities);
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
    double began_s = clock_monotonic_s();
    bool ok = rtlsdr_tuning_apply(radio->device, &radio->tuning, config, err);
    double took_s = clock_monotonic_s() - began_s;
    if (radio->quickest_hop_s == 0 || took_s < radio->quickest_hop_s)
        radio->quickest_hop_s = took_s;
    if (ok)
        radio->is_on_trial = false;
    return ok;
}

static void radio_prepare(void *self)
{
    struct radio *radio = self;
    radio->quickest_hop_s = 0;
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
    if (radio->is_on_trial) {
        reservation_cancel(radio);
        g_clear_pointer(&radio->serial, g_free);
    }
}

struct reading {
    struct reader *reader;
    struct sample_clock sample_clock;
    const struct radio *radio;
    bool is_hopping;
};

/* A retune is some twenty control transfers, and the last two only close the way to the tuner,
 * which settles meanwhile. */
static double hop_settling_s(const struct radio *radio)
{
    const double closing_share = 1.0 / 12, longest_closing_s = 0.002;
    return HOP_SETTLING_S - fmin(closing_share * radio->quickest_hop_s, longest_closing_s);
}

static void on_buffer(unsigned char *bytes, uint32_t length, void *context)
{
    struct reading *reading = context;
    reader_deliver_timed(reading->reader, &reading->sample_clock, bytes, length / 2,
                         reading->is_hopping ? hop_settling_s(reading->radio) : SETTLING_S);
}

/* A power of two, since librtlsdr replaces any length that is no multiple of 512. */
static uint32_t block_bytes(double sample_rate_hz)
{
    uint32_t bytes = MAX_BLOCK_BYTES;
    while (bytes > 2 * sample_rate_hz * LONGEST_BLOCK_S)
        bytes /= 2;
    return bytes;
}

static bool radio_stream(void *self, const struct source_config *config, struct reader *reader,
                         struct error *err)
{
    struct radio *radio = self;
    bool is_hopping = backend_is_hopping(config);
    struct reading reading = {.reader = reader, .radio = radio, .is_hopping = is_hopping};
    uint32_t bytes = is_hopping ? HOP_BLOCK_BYTES : block_bytes(config->sample_rate_hz);
    uint32_t blocks = is_hopping ? SAMPLE_CLOCK_MAX_QUEUE_BLOCKS : QUEUE_BLOCKS;
    sample_clock_start(&reading.sample_clock,
                       &(struct sample_clock_config){.sample_rate_hz = config->sample_rate_hz,
                                                     .block_samples = bytes / 2,
                                                     .tolerance_s = 0.004,
                                                     .confirm_s = 1,
                                                     .queue_blocks = blocks},
                       clock_monotonic_s());
    rtlsdr_read_async(radio->device, on_buffer, &reading, blocks, bytes);
    /* The result means little: any return that we did not ask for is a loss. */
    return reader_should_stop(reader) ||
           error_set(err, ERROR_DEVICE, "the dongle was unplugged, or its USB link failed");
}

const struct backend rtlsdr_backend = {
    .stall_error = "the dongle has stopped sending samples; reopening it (if this goes on, check "
                   "its cable and power)",
    .matches = radio_matches,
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
