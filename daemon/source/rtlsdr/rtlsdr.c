/* An RTL-SDR dongle as a source, through librtlsdr's asynchronous API. `rtlsdr` is the first dongle
 * that opens and takes the settings, `rtlsdr:SERIAL` never reads a number as an index, and
 * `rtlsdr:#INDEX` is the dongle at that place on the bus at start. After an unplug, each waits for
 * the same serial. Dongles that share a serial go one to a receiver, in no fixed order. */
#include <libusb.h>
#include <string.h>

#include "base/clock.h"
#include "source/arrival_clock.h"
#include "source/rtlsdr/device.h"

/* The tuner's 5 ms, and as much again for the dongle's FIFO and the error in timing its blocks. */
#define SETTLING_S 0.010
/* A sweep cannot spare the second half, and librtlsdr has seen the tuner lock by then. */
#define HOP_SETTLING_S 0.005
#define MAX_BLOCK_S 0.009
/* Retunes take most of a sweep's time, so it pays to see as much as possible at each. */
#define SWEEP_RATE_HZ 2.88e6

enum {
    MAX_BLOCK_BYTES = 32768,
    QUEUE_BLOCKS = 96, /* at least 0.4 s, in at most 3 MiB of the kernel's 16 MiB for USB */
    /* The next retune waits for the block that ends a hop. */
    HOP_BLOCK_BYTES = 4096,
};

struct radio {
    struct reservation *reservation; /* its key is the serial to open; NULL for any */
    int first_index;                 /* -1, or where the dongle was at start */
    GHashTable *holders; /* by serial, the enum usb_holder when it was last found busy */
    rtlsdr_dev_t *device;
    _Atomic double fastest_retune_s; /* during this stream; 0 before the first */
};

static void *radio_create(const char *name, struct capabilities *capabilities,
                          struct reservation *reservation, struct error *err)
{
    const char *colon = strchr(name, ':');
    g_autofree char *serial = colon ? g_strstrip(g_strdup(colon + 1)) : NULL;
    if (serial && !serial[0]) {
        error_set(err, ERROR_INVALID, "source: a serial must follow \"rtlsdr:\"");
        return NULL;
    }
    guint64 index = 0;
    bool is_index = serial && serial[0] == '#' &&
                    g_ascii_string_to_unsigned(serial + 1, 10, 0, INT_MAX, &index, NULL);
    rtl2832_init_capabilities(capabilities, "rtlsdr", "RTL-SDR");
    struct radio *radio = g_new0(struct radio, 1);
    radio->reservation = reservation;
    radio->first_index = is_index ? (int)index : -1;
    radio->holders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    reservation->is_confirmed = serial != NULL;
    if (serial && !is_index)
        reservation_make(reservation, serial);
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
    g_hash_table_unref(radio->holders);
    g_free(radio);
}

/* Every failed rtlsdr_open prints, so a busy dongle is not opened until its holder changes. */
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

static void explain_absence(const struct radio *radio, const char *others, struct error *err)
{
    const char *wanted = radio->reservation->key;
    if (!wanted && radio->first_index >= 0)
        error_set(err, ERROR_DEVICE, "no RTL-SDR dongle at index %d", radio->first_index);
    else if (!wanted)
        error_set(err, ERROR_DEVICE, "no RTL-SDR dongle found; plug one in, or try --source demo");
    else
        error_set(err, ERROR_DEVICE, "no RTL-SDR dongle with serial %s; plugged in: %s", wanted,
                  others[0] ? others : "none");
}

/* With n dongles of one serial, the first n reservations get one each. */
static bool is_reserved_by_others(const struct radio *radio, const char *serial, uint32_t count)
{
    unsigned rank = reservation_rank(radio->reservation, serial);
    unsigned matching = 0;
    for (uint32_t index = 0; rank > 0 && index < count; index++) {
        struct rtlsdr_identity other;
        matching += rtlsdr_device_identify(index, &other) == 0 && g_str_equal(other.serial, serial);
    }
    return rank > 0 && matching <= rank;
}

static enum open_result radio_open(void *self, struct capabilities *capabilities, struct error *err)
{
    struct radio *radio = self;
    const char *wanted = radio->reservation->key;
    g_autoptr(GString) others = g_string_new(NULL);
    enum open_result result = OPEN_ABSENT;
    bool is_explained = false;
    uint32_t count = rtlsdr_get_device_count();
    for (uint32_t step = 0; step < count; step++) {
        /* From the chosen index, since a dongle before it may have the same serial. */
        uint32_t index = ((uint32_t)MAX(radio->first_index, 0) + step) % count;
        if (!wanted && radio->first_index >= 0 && index != (uint32_t)radio->first_index)
            continue;
        struct rtlsdr_identity identity;
        int code = rtlsdr_device_identify(index, &identity);
        if (code != 0) {
            if (!is_explained)
                rtlsdr_device_explain(code, &identity, err);
            is_explained = true;
        } else if (wanted && g_ascii_strcasecmp(wanted, identity.serial) != 0) {
            g_string_append_printf(others, "%s%s", others->len ? ", " : "",
                                   rtlsdr_device_describe_serial(&identity));
        } else if (is_reserved_by_others(radio, identity.serial, count)) {
            if (!is_explained)
                error_set(err, ERROR_DEVICE,
                          "the dongle with serial %s belongs to another receiver; plug in one more",
                          identity.serial);
            is_explained = true;
        } else {
            code = open_unless_held(radio, index, &identity);
            if (radio->device) {
                /* Indexes change with every unplug, so from now on the serial names it. */
                reservation_make(radio->reservation, identity.serial);
                rtlsdr_device_probe(radio->device, &identity, capabilities);
                return OPEN_DONE;
            }
            rtlsdr_device_explain(code, &identity, err);
            result =
                g_hash_table_lookup(radio->holders, identity.serial) ? OPEN_ABSENT : OPEN_FAILED;
            is_explained = true;
        }
    }
    if (!is_explained)
        explain_absence(radio, others->str, err);
    return result;
}

static bool radio_tune(void *self, const struct source_config *sent,
                       const struct source_config *config, struct error *err)
{
    struct radio *radio = self;
    double began_s = clock_monotonic_s();
    bool ok = rtlsdr_tuning_apply(radio->device, sent, config, err);
    double took_s = clock_monotonic_s() - began_s;
    if (radio->fastest_retune_s == 0 || took_s < radio->fastest_retune_s)
        radio->fastest_retune_s = took_s;
    return ok;
}

static void radio_prepare(void *self)
{
    struct radio *radio = self;
    radio->fastest_retune_s = 0;
    rtlsdr_reset_buffer(radio->device);
}

static void radio_interrupt(void *self)
{
    struct radio *radio = self;
    rtlsdr_cancel_async(radio->device);
}

static void radio_close(void *self, const struct source_config *sent)
{
    struct radio *radio = self;
    if (sent && sent->bias_tee)
        rtlsdr_set_bias_tee(radio->device, 0);
    rtlsdr_close(g_steal_pointer(&radio->device));
}

struct stream {
    struct reader *reader;
    struct arrival_clock clock;
    const struct radio *radio;
    bool is_hopping;
};

/* A retune is some twenty control transfers, and the last two only close the I2C repeater, while
 * the tuner is already settling. */
static double hop_settling_s(const struct radio *radio)
{
    const double closing_share = 1.0 / 12, longest_closing_s = 0.002;
    return HOP_SETTLING_S - fmin(closing_share * radio->fastest_retune_s, longest_closing_s);
}

static void on_buffer(unsigned char *bytes, uint32_t length, void *context)
{
    struct stream *stream = context;
    reader_deliver_timed(stream->reader, &stream->clock, bytes, length / 2,
                         stream->is_hopping ? hop_settling_s(stream->radio) : SETTLING_S);
}

/* A power of two, since librtlsdr replaces any length that is no multiple of 512. */
static uint32_t block_bytes(double sample_rate_hz)
{
    uint32_t bytes = MAX_BLOCK_BYTES;
    while (bytes > 2 * sample_rate_hz * MAX_BLOCK_S)
        bytes /= 2;
    return bytes;
}

static bool radio_stream(void *self, const struct source_config *config, struct reader *reader,
                         struct error *err)
{
    struct radio *radio = self;
    bool is_hopping = backend_is_hopping(config);
    struct stream stream = {.reader = reader, .radio = radio, .is_hopping = is_hopping};
    uint32_t bytes = is_hopping ? HOP_BLOCK_BYTES : block_bytes(config->sample_rate_hz);
    uint32_t blocks = is_hopping ? ARRIVAL_CLOCK_MAX_QUEUE_BLOCKS : QUEUE_BLOCKS;
    arrival_clock_start(&stream.clock,
                        &(struct arrival_clock_config){.sample_rate_hz = config->sample_rate_hz,
                                                       .block_samples = bytes / 2,
                                                       .tolerance_s = 0.004,
                                                       .confirm_s = 1,
                                                       .queue_blocks = blocks},
                        clock_monotonic_s());
    rtlsdr_read_async(radio->device, on_buffer, &stream, blocks, bytes);
    /* The result is unreliable: any return that was not requested means that the device is lost. */
    return reader_should_stop(reader) ||
           error_set(err, ERROR_DEVICE, "the dongle was unplugged, or its USB link failed");
}

const struct backend rtlsdr_backend = {
    .stall_error = "the dongle has stopped sending samples; reopening it (if this goes on, check "
                   "its cable and power)",
    .name = "rtlsdr",
    .prefix = "rtlsdr:",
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
