/* An RTL-SDR dongle as a source, through librtlsdr's asynchronous API. `rtlsdr` is the first dongle
 * that opens and takes the settings, `rtlsdr:SERIAL` never reads a number as an index,
 * `rtlsdr:@PORT` is the dongle in that USB port, and `rtlsdr:#INDEX` is the dongle at that place on
 * the bus at start. After an unplug, each waits for the same serial. Dongles that share a serial go
 * to the receivers in the order of their ports, and are then known by those. */
#include <libusb.h>
#include <stdatomic.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "source/arrival_clock.h"
#include "source/pll_watch.h"
#include "source/rtlsdr/device.h"

/* The tuner's 5 ms, and as much again for the dongle's FIFO and the error in timing its blocks. */
#define SETTLING_S 0.010
/* A sweep cannot spare the second half, and librtlsdr has seen the tuner lock by then. */
#define HOP_SETTLING_S 0.005

enum {
    /* 0.65 s at 2.4 MS/s. All dongles share the kernel's 16 MiB for USB with other devices. */
    QUEUE_BYTES = 3 << 20,
    ALL_QUEUES_BYTES = 12 << 20,
    MAX_QUEUE_BLOCKS = 96,
    MIN_QUEUE_BLOCKS = 4,
    /* The next retune waits for the block that ends a hop. */
    HOP_BLOCK_BYTES = 4096,
};

/* How many sources there are. Process-wide, like the memory that they share. */
static atomic_uint radio_count; // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

struct radio {
    struct reservation *reservation; /* its key is the serial to open; NULL for any */
    int first_index;                 /* -1, or where the dongle was at start */
    bool is_named_by_port, has_named_port;
    GHashTable *holders; /* by serial, the enum usb_holder when it was last found busy */
    struct rtlsdr_dongle dongle;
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
    reservation->takes_any = !serial;
    bool is_port = serial && serial[0] == '@' && serial[1];
    if (is_port)
        reservation_set_port(reservation, serial + 1, true);
    if (!is_index)
        reservation_make(reservation, is_port ? NULL : serial);
    radio->is_named_by_port = is_port;
    radio_count++;
    pll_watch_install();
    return radio;
}

static void radio_destroy(void *self)
{
    struct radio *radio = self;
    radio_count--;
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
    int code = rtlsdr_device_open(index, identity, &radio->dongle.device);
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
    if (radio->reservation->needs_port)
        error_set(err, ERROR_DEVICE,
                  "no RTL-SDR dongle in USB port %s; spectrumd devices lists the others",
                  radio->reservation->port);
    else if (!wanted && radio->first_index >= 0)
        error_set(err, ERROR_DEVICE, "no RTL-SDR dongle at index %d", radio->first_index);
    else if (!wanted)
        error_set(err, ERROR_DEVICE, "no RTL-SDR dongle found; plug one in, or try --source demo");
    else
        error_set(err, ERROR_DEVICE, "no RTL-SDR dongle with serial %s; plugged in: %s", wanted,
                  others[0] ? others : "none");
}

static void adopt(struct radio *radio, const struct rtlsdr_listing *found,
                  struct capabilities *capabilities)
{
    /* Indexes change with every unplug, so from now on the serial or the port names it. */
    if (!radio->is_named_by_port)
        reservation_make(radio->reservation, found->identity.serial);
    reservation_set_port(radio->reservation, found->port, found->has_twin);
    if (found->has_twin && found->port[0] && !radio->is_named_by_port && !radio->has_named_port) {
        log_warning("several dongles have the serial %s; to keep this receiver on its antenna even "
                    "if one is missing at start, set its source to rtlsdr:@%s",
                    found->identity.serial, found->port);
        radio->has_named_port = true;
    }
    rtlsdr_device_probe(radio->dongle.device, &found->identity, capabilities);
    radio->dongle.has_upconverter =
        capabilities->status.frequencies[0].low_hz == RTL2832_BLOG_V4_LOWEST_HZ;
}

static enum open_result radio_open(void *self, struct capabilities *capabilities, struct error *err)
{
    struct radio *radio = self;
    const struct reservation *reservation = radio->reservation;
    bool is_by_index = !reservation->key && radio->first_index >= 0;
    uint32_t count;
    g_autofree struct rtlsdr_listing *dongles = rtlsdr_list(&count);
    g_autofree struct usb_device *choices = g_new0(struct usb_device, count);
    for (uint32_t i = 0; i < count; i++)
        choices[i] = (struct usb_device){dongles[i].code ? NULL : dongles[i].identity.serial,
                                         dongles[i].port, false};
    reservation_choose(reservation, choices, count);

    g_autoptr(GString) others = g_string_new(NULL);
    enum open_result result = OPEN_ABSENT;
    struct error problem = {0};
    for (uint32_t i = 0; i < count; i++) {
        const struct rtlsdr_listing *found = &dongles[i];
        const struct rtlsdr_identity *identity = &found->identity;
        if ((is_by_index && found->index != (uint32_t)radio->first_index) ||
            (reservation->needs_port && !g_str_equal(found->port, reservation->port)))
            continue;
        if (found->code != 0) {
            if (!problem.code)
                rtlsdr_device_explain(found->code, identity, &problem);
        } else if (reservation->key &&
                   g_ascii_strcasecmp(reservation->key, identity->serial) != 0) {
            g_string_append_printf(others, "%s%s", others->len ? ", " : "",
                                   rtlsdr_device_describe_serial(identity));
        } else if (choices[i].is_available ||
                   (is_by_index && reservation_rank(reservation, identity->serial) == 0)) {
            int code = open_unless_held(radio, found->index, identity);
            if (radio->dongle.device) {
                adopt(radio, found, capabilities);
                return OPEN_DONE;
            }
            rtlsdr_device_explain(code, identity, &problem);
            result =
                g_hash_table_lookup(radio->holders, identity->serial) ? OPEN_ABSENT : OPEN_FAILED;
        } else if (!problem.code) {
            error_set(&problem, ERROR_DEVICE,
                      "the dongle with serial %s belongs to another receiver; plug in one more",
                      identity->serial);
        }
    }
    *err = problem;
    if (!problem.code)
        explain_absence(radio, others->str, err);
    return result;
}

static enum tune_result radio_tune(void *self, const struct source_config *sent,
                                   const struct source_config *config, struct error *err)
{
    struct radio *radio = self;
    double began_s = clock_monotonic_s();
    enum tune_result result = rtlsdr_tuning_apply(&radio->dongle, sent, config, err);
    double took_s = clock_monotonic_s() - began_s;
    if (radio->fastest_retune_s == 0 || took_s < radio->fastest_retune_s)
        radio->fastest_retune_s = took_s;
    return result;
}

static void radio_prepare(void *self)
{
    struct radio *radio = self;
    radio->fastest_retune_s = 0;
    rtlsdr_reset_buffer(radio->dongle.device);
}

static void radio_interrupt(void *self)
{
    struct radio *radio = self;
    rtlsdr_cancel_async(radio->dongle.device);
}

static void radio_close(void *self, const struct source_config *sent)
{
    struct radio *radio = self;
    if (sent && sent->bias_tee)
        rtlsdr_set_bias_tee(radio->dongle.device, 0);
    rtlsdr_close(g_steal_pointer(&radio->dongle.device));
}

struct stream {
    struct reader *reader;
    struct arrival_clock clock;
    const struct radio *radio;
    bool is_hopping, has_samples;
    void *copy;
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
    stream->has_samples = true;
    /* On ARM the kernel's buffers are not cached, and any loop over them but memcpy crawls. */
    memcpy(stream->copy, bytes, length);
    reader_deliver_timed(stream->reader, &stream->clock, stream->copy, length / 2,
                         stream->is_hopping ? hop_settling_s(stream->radio) : SETTLING_S);
}

/* librtlsdr replaces any length that is no multiple of 512, and prefers multiples of 16384. */
static uint32_t block_bytes(const struct source_config *config)
{
    uint32_t bytes = (uint32_t)(2 * config->sample_rate_hz * config->block_s);
    return bytes - bytes % (bytes >= 16384 ? 16384 : 512);
}

static bool radio_stream(void *self, const struct source_config *config, struct reader *reader,
                         struct error *err)
{
    struct radio *radio = self;
    bool is_hopping = backend_is_hopping(config);
    struct stream stream = {.reader = reader, .radio = radio, .is_hopping = is_hopping};
    uint32_t bytes = is_hopping ? HOP_BLOCK_BYTES : block_bytes(config);
    uint32_t room = MIN(QUEUE_BYTES, ALL_QUEUES_BYTES / radio_count) / bytes;
    uint32_t blocks = CLAMP(room, MIN_QUEUE_BLOCKS,
                            is_hopping ? ARRIVAL_CLOCK_MAX_QUEUE_BLOCKS : MAX_QUEUE_BLOCKS);
    g_autofree void *copy = g_malloc(bytes);
    stream.copy = copy;
    arrival_clock_start(
        &stream.clock,
        &(struct arrival_clock_config){.sample_rate_hz = config->sample_rate_hz,
                                       .block_samples = bytes / 2,
                                       .tolerance_s = 0.004,
                                       .confirm_s = fmax(1, 25.0 * bytes / config->sample_rate_hz),
                                       .queue_blocks = blocks},
        clock_raw_s());
    rtlsdr_read_async(radio->dongle.device, on_buffer, &stream, blocks, bytes);
    /* The result is unreliable: any return that was not requested means that the device is lost. */
    return reader_should_stop(reader) ||
           error_set(err, ERROR_DEVICE, "the dongle was unplugged, or its USB link failed%s",
                     stream.has_samples ? ""
                                        : "; with many USB devices, give them more memory: echo 64 "
                                          "> /sys/module/usbcore/parameters/usbfs_memory_mb");
}

const struct backend rtlsdr_backend = {
    .stall_error = "the dongle has stopped sending samples; reopening it (if this goes on, check "
                   "its cable and power)",
    .name = "rtlsdr",
    .prefix = "rtlsdr:",
    .create = radio_create,
    .resolve = rtl2832_resolve,
    .destroy = radio_destroy,
    .open = radio_open,
    .tune = radio_tune,
    .prepare = radio_prepare,
    .interrupt = radio_interrupt,
    .close = radio_close,
    .stream = radio_stream,
};
