/* rtl_433 takes longer to start than to decode a burst, so it is kept running. Each cut is followed
 * by a marker: a random code, sent as a device would send it. Once that comes back decoded, all the
 * cut's messages have come, and its time tells where the cut began. */
#include <math.h>

#include "features/decoders/decoder.h"
#include "features/decoders/waveform.h"

enum {
    READ_BYTES = 262144, /* it decodes nothing until it has so many */
    SILENCE = 128,
    MARKER_UNIT_US = 200,
    MARKER_PREFIX = 0xD5A3,
};

#define MARKER_MODEL "spectrumd-marker"
static const char marker_decoder[] =
    "n=" MARKER_MODEL ",m=OOK_PWM,s=200,l=400,r=1000,bits=48,match={16}d5a3";

/* Its clock is a float, which must resolve a fraction of a millisecond. */
static const double max_input_s = 2000;

/* Each has its own process. */
enum mode {
    NARROW_CLASSIC,
    NARROW_MINMAX,
    WIDE_CLASSIC,
    WIDE_MINMAX,
};

static double rate_of(enum mode mode)
{
    return mode < WIDE_CLASSIC ? 250e3 : 1e6;
}

struct attempt {
    struct decoding *decoding;
    char code[9];
    double marker_time_s; /* by its clock */
};

/* A short pulse is a 1. The packet ends after a gap of 10 ms. */
static void add_marker(GByteArray *input, uint32_t code, double rate_hz)
{
    size_t unit = 2 * (size_t)lround(MARKER_UNIT_US * 1e-6 * rate_hz);
    uint64_t bits = (uint64_t)MARKER_PREFIX << 32 | code;
    for (int bit = 47; bit >= 0; bit--) {
        waveform_fill(input, SILENCE + 48, (bits >> bit & 1) ? unit : 2 * unit);
        waveform_fill(input, SILENCE, unit);
    }
    waveform_fill(input, SILENCE, 2 * (size_t)(0.012 * rate_hz));
    waveform_fill(input, SILENCE, (READ_BYTES - input->len % READ_BYTES) % READ_BYTES);
}

static bool on_line(void *context, const char *line, size_t length)
{
    struct attempt *attempt = context;
    double time_s;
    g_autoptr(cJSON) fields = decoding_read_json(attempt->decoding, line, length, &time_s);
    const char *model = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(fields, "model"));
    if (g_strcmp0(model, MARKER_MODEL) == 0) {
        attempt->marker_time_s = time_s;
        return strstr(line, attempt->code) != NULL;
    }
    /* Lines without a model are its log and statistics. */
    if (model)
        decoding_add(attempt->decoding, g_steal_pointer(&fields), time_s);
    return false;
}

/* What another decoder made of this marker or the last one lies outside the cut. */
static void place_messages(GArray *messages, double start_time_s, double lead_in_s, double length_s)
{
    for (guint i = messages->len; i-- > 0;) {
        double *offset_s = &g_array_index(messages, struct decoder_message, i).offset_s;
        *offset_s -= start_time_s;
        if (*offset_s < -lead_in_s - 0.005 || *offset_s > length_s + 0.05)
            g_array_remove_index(messages, i);
        else if (*offset_s < 0)
            *offset_s = 0;
    }
}

static bool try_mode(struct decoding *decoding, enum mode mode, float overdrive, struct error *err)
{
    const struct decoder_cut *cut = decoding->cut;
    double rate_hz = rate_of(mode);
    g_autoptr(GByteArray) input = g_byte_array_sized_new(
        (guint)(2 * fmin(rate_hz * (cut->signal.duration_s + 0.2), WAVEFORM_MAX_SAMPLES)) +
        READ_BYTES);
    double lead_in_s = waveform_add_iq(input, cut, rate_hz, IQ_CU8, overdrive);
    double marker_offset_s = input->len / 2.0 / rate_hz - lead_in_s;
    uint32_t code = g_random_int();
    add_marker(input, code, rate_hz);
    struct attempt attempt = {decoding, .marker_time_s = NAN};
    g_snprintf(attempt.code, sizeof attempt.code, "%08x", code);

    struct child *child = &decoding->decoder->children[mode];
    if ((double)child->bytes_given > 2 * rate_hz * max_input_s)
        child_end(child);
    const char *detector = mode == NARROW_MINMAX || mode == WIDE_MINMAX ? "minmax" : "classic";
    g_autofree char *first = g_strdup_printf("rtl_433 -c 0 -Y %s", detector);
    g_autofree char *last = g_strdup_printf(
        "-X %s -s %.0f -F json -M time:rel -M protocol -r cu8:-", marker_decoder, rate_hz);
    struct child_job job = {
        .input = input, .on_line = on_line, .context = &attempt, .keeps_process = true};
    bool ok = decoding_run(decoding, mode, first, last, job, err);
    place_messages(decoding->messages, attempt.marker_time_s - marker_offset_s, lead_in_s,
                   cut->signal.duration_s);
    return ok;
}

/* Begins with the FSK detector that rtl_433 would choose, which is the one that the band's decoders
 * were written with. The higher rate is for what does not fit into the lower one, or may have
 * symbols of only a few samples there, which makes a short packet. */
static size_t choose_modes(const struct decoder_signal *signal, enum mode *modes)
{
    bool is_high_band = signal->frequency_hz > 800e6;
    bool may_be_fsk = !decoder_signal_is(signal, (const char *[]){"ook", "am", "carrier", NULL});
    bool is_wide = signal->bandwidth_hz > 200e3;
    size_t count = 0;
    if (is_wide)
        modes[count++] = WIDE_MINMAX;
    if (is_wide && may_be_fsk)
        modes[count++] = WIDE_CLASSIC;
    modes[count++] = is_high_band ? NARROW_MINMAX : NARROW_CLASSIC;
    if (!is_wide && may_be_fsk)
        modes[count++] = is_high_band ? NARROW_CLASSIC : NARROW_MINMAX;
    if (!is_wide && signal->bandwidth_hz > 60e3 && signal->duration_s < 0.15)
        modes[count++] = WIDE_MINMAX;
    return count;
}

static bool decode(struct decoding *decoding, struct error *err)
{
    enum mode modes[DECODER_MAX_CHILDREN];
    size_t count = choose_modes(&decoding->cut->signal, modes);
    for (size_t i = 0; i < count && decoding->messages->len == 0; i++)
        if (!try_mode(decoding, modes[i], 1, err))
            return false;
    /* It slices at half power, which shortens the pulses of a transmitter that starts slowly or off
     * its frequency, and misses a device after a strong click. Overdriven, it slices lower. */
    return decoding->messages->len > 0 ||
           !decoder_signal_is(&decoding->cut->signal, (const char *[]){"ook", "unknown", NULL}) ||
           try_mode(decoding, modes[0], 4, err);
}

/* A short burst is cheap to try, even if it looks like something else. */
static bool suits(const struct decoder_signal *signal)
{
    return decoder_signal_is(signal, (const char *[]){"ook", "fsk", "unknown", NULL}) ||
           (signal->duration_s < 2 &&
            decoder_signal_is(signal, (const char *[]){"am", "fm", "carrier", NULL}));
}

const struct decoder_kind rtl_433_kind = {"rtl_433", suits, decode};
