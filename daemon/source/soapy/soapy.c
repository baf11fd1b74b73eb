/* Any radio that has a SoapySDR module as a source. The arguments after `soapy:` select the radio,
 * and are also passed on as stream arguments. The ranges that a driver reports are trusted. */
#include <SoapySDR/Logger.h>
#include <string.h>

#include "base/clock.h"
#include "source/arrival_clock.h"
#include "source/pll_watch.h"
#include "source/rtl2832.h"
#include "source/soapy/device.h"

/* Drivers do not say how long they take to settle, or how much they queue. */
#define SETTLING_S 0.05
#define MIN_BLOCK_S 0.02
enum {
    READ_TIMEOUT_US = 100000,
    MAX_QUEUE_BLOCKS = 96,
};

/* Settings are fixed before any radio has been seen, so these go by the driver's name. */
static const struct driver {
    const char *name;
    enum iq_format native_format;
    double default_rate_hz;
} drivers[] = {
    {"rtlsdr", IQ_CS8, 2.4e6},
    {"hackrf", IQ_CS8, 8e6},
    {"airspy", IQ_CS16, 2.5e6},
    {"sdrplay", IQ_CS16, 2e6},
    /* Every driver has cf32, at the same scale. */
    {NULL, IQ_CF32, 2.4e6},
};

struct radio {
    const struct driver *driver;
    char *name;
    struct reservation *reservation;
    SoapySDRKwargs filter; /* the arguments, with the serial of the reserved radio */
    struct soapy_device device;
};

static const struct driver *find_driver(const char *name)
{
    const struct driver *driver = drivers;
    while (driver->name && g_strcmp0(driver->name, name) != 0)
        driver++;
    return driver;
}

static void reset_filter(struct radio *radio)
{
    SoapySDRKwargs_clear(&radio->filter);
    radio->filter = SoapySDRKwargs_fromString(radio->name + strlen(soapy_backend.prefix));
}

static void *radio_create(const char *name, struct capabilities *capabilities,
                          struct reservation *reservation, struct error *err G_GNUC_UNUSED)
{
    pll_watch_install();
    SoapySDR_setLogLevel(SOAPY_SDR_WARNING);
    struct radio *radio = g_new0(struct radio, 1);
    radio->name = g_strdup(name);
    radio->reservation = reservation;
    reset_filter(radio);
    radio->driver = find_driver(SoapySDRKwargs_get(&radio->filter, "driver"));
    const char *serial = SoapySDRKwargs_get(&radio->filter, "serial");
    reservation->is_confirmed = serial != NULL;
    if (serial)
        reservation_make(reservation, serial);
    capabilities->status = (struct source_status){
        .kind = "soapy",
        .name = "SoapySDR",
        .is_radio = true,
        .is_tunable = true,
        .has_bias_tee = true,
        .has_direct_sampling = true,
    };
    capabilities->direct_frequencies = (struct source_range){0, RTL2832_CRYSTAL_HZ};
    return radio;
}

static void radio_destroy(void *self)
{
    struct radio *radio = self;
    SoapySDRKwargs_clear(&radio->filter);
    g_free(radio->name);
    g_free(radio);
}

static bool radio_resolve(const void *self, struct source_config *config, struct error *err)
{
    const struct radio *radio = self;
    if (isnan(config->sample_rate_hz))
        config->sample_rate_hz = radio->driver->default_rate_hz;
    backend_fill_radio_defaults(config);
    if (config->format == IQ_UNKNOWN)
        config->format = radio->driver->native_format;
    return config->sample_rate_hz >= 1 ||
           error_set(err, ERROR_INVALID, "sample_rate_hz: must be 1 S/s or more");
}

static const char *key_of(const SoapySDRKwargs *found)
{
    const char *serial = SoapySDRKwargs_get(found, "serial");
    const char *label = SoapySDRKwargs_get(found, "label");
    if (serial && serial[0])
        return serial;
    return label ? label : "soapy";
}

/* SoapySDR gives the same open device to all who ask for it, so it is reserved before opening. */
static bool reserve(struct radio *radio, const SoapySDRKwargs *found)
{
    if (reservation_rank(radio->reservation, key_of(found)) > 0)
        return false;
    reservation_make(radio->reservation, key_of(found));
    if (reservation_rank(radio->reservation, key_of(found)) > 0) {
        reservation_cancel(radio->reservation);
        return false;
    }
    if (key_of(found) == SoapySDRKwargs_get(found, "serial"))
        SoapySDRKwargs_set(&radio->filter, "serial", key_of(found));
    return true;
}

static enum open_result radio_open(void *self, struct capabilities *capabilities, struct error *err)
{
    struct radio *radio = self;
    if (!radio->reservation->key)
        reset_filter(radio);
    size_t count = 0;
    SoapySDRKwargs *found = SoapySDRDevice_enumerate(&radio->filter, &count);
    bool is_reserved = false;
    for (size_t i = 0; i < count && !is_reserved; i++)
        is_reserved = reserve(radio, &found[i]);
    SoapySDRKwargsList_clear(found, count);
    if (!is_reserved) {
        error_set(err, ERROR_DEVICE, "%s: %s", radio->name,
                  count ? "the radio belongs to another receiver"
                        : "no such radio found; plug it in, and install its SoapySDR module");
        return OPEN_ABSENT;
    }

    SoapySDRDevice *handle = SoapySDRDevice_make(&radio->filter);
    if (!handle) {
        error_set(err, ERROR_DEVICE, "%s: %s", radio->name, SoapySDRDevice_lastError());
        return OPEN_FAILED;
    }
    soapy_device_probe(&radio->device, handle, capabilities);
    return OPEN_DONE;
}

static enum tune_result radio_tune(void *self, const struct source_config *sent,
                                   const struct source_config *config, struct error *err)
{
    struct radio *radio = self;
    return soapy_device_tune(&radio->device, sent, config, err);
}

static void radio_close(void *self, const struct source_config *sent)
{
    struct radio *radio = self;
    soapy_device_close(&radio->device, sent);
}

static bool read_until_stopped(SoapySDRDevice *handle, SoapySDRStream *stream,
                               const struct source_config *config, struct reader *reader,
                               struct arrival_clock *clock, struct error *err)
{
    size_t capacity = clock->config.block_samples, filled = 0;
    size_t sample_bytes = iq_sample_bytes(config->format);
    g_autofree char *samples = g_malloc_n(capacity, sample_bytes);
    /* At least one read, since stopping a driver that has not quite started can hang it. */
    do {
        int flags = 0;
        long long time_ns = 0;
        void *free_part = samples + filled * sample_bytes;
        int got = SoapySDRDevice_readStream(handle, stream, &free_part, capacity - filled, &flags,
                                            &time_ns, READ_TIMEOUT_US);
        filled += (size_t)MAX(got, 0);
        if (got <= 0 || filled == capacity) {
            reader_deliver_timed(reader, clock, samples, filled, SETTLING_S);
            filled = 0;
        }
        if (got == SOAPY_SDR_OVERFLOW) /* flags it now; the count follows from the clock */
            reader_deliver(reader, &(struct delivery){.lost_before = 1});
        else if (got ==
                 0) /* an Airspy that has stopped says so at once, however often it is asked */
            reader_wait_until(reader, clock_monotonic_s() + MIN_BLOCK_S);
        else if (got < 0 && got != SOAPY_SDR_TIMEOUT)
            return error_set(err, ERROR_DEVICE, "the radio's stream failed: %s",
                             SoapySDR_errToStr(got));
    } while (!reader_should_stop(reader));
    return true;
}

static bool radio_stream(void *self, const struct source_config *config, struct reader *reader,
                         struct error *err)
{
    struct radio *radio = self;
    SoapySDRDevice *handle = radio->device.handle;
    g_autofree char *format = g_ascii_strup(iq_format_names[config->format], -1);
    SoapySDRStream *stream =
        SoapySDRDevice_setupStream(handle, SOAPY_SDR_RX, format, NULL, 0, &radio->filter);
    if (!stream)
        return error_set(err, ERROR_DEVICE, "the radio cannot stream %s: %s", format,
                         SoapySDRDevice_lastError());

    struct arrival_clock clock;
    size_t min_samples =
        (size_t)(config->sample_rate_hz * fmax(MIN_BLOCK_S, 0.75 * config->block_s));
    size_t read_samples = MAX(SoapySDRDevice_getStreamMTU(handle, stream), 1);
    arrival_clock_start(&clock,
                        &(struct arrival_clock_config){
                            .sample_rate_hz = config->sample_rate_hz,
                            .block_samples = (min_samples / read_samples + 1) * read_samples,
                            .tolerance_s = MIN_BLOCK_S,
                            .confirm_s = 2,
                            .queue_blocks = MAX_QUEUE_BLOCKS},
                        clock_raw_s());
    int code = SoapySDRDevice_activateStream(handle, stream, 0, 0, 0);
    bool ok = code == 0 ? read_until_stopped(handle, stream, config, reader, &clock, err)
                        : error_set(err, ERROR_DEVICE, "the radio does not start: %s",
                                    SoapySDR_errToStr(code));
    SoapySDRDevice_deactivateStream(handle, stream, 0, 0);
    SoapySDRDevice_closeStream(handle, stream);
    return ok;
}

const struct backend soapy_backend = {
    .prefix = "soapy:",
    .public_error = "the SoapySDR radio is absent, or cannot be used as it is set",
    .stall_error = "the radio has stopped sending samples; reopening it",
    .create = radio_create,
    .resolve = radio_resolve,
    .destroy = radio_destroy,
    .open = radio_open,
    .tune = radio_tune,
    .close = radio_close,
    .stream = radio_stream,
};
