/* direwolf, for packet radio at 1200 baud. At the end of its input it exits without waiting for the
 * thread that prints, so it is kept running, and each cut is followed by a marker: a packet with a
 * random text. Once that is printed, so are the cut's packets. */
#include <math.h>
#include <string.h>

#include "features/decoders/decoder.h"
#include "features/decoders/waveform.h"

enum {
    RATE_HZ = 24000,
    BAUD = 1200,
    FLAG = 0x7E,
};

/* Without the last two lines it would listen on TCP ports. */
static const char config[] = "ADEVICE stdin null\nAGWPORT 0\nKISSPORT 0\n";

/* Well within the CPU time that a process may use. */
static const double max_input_s = 2000;

struct modulator {
    GByteArray *audio;
    double phase;
    bool is_space;
    int ones; /* in a row */
};

/* NRZI on Bell 202 tones. */
static void send_bit(struct modulator *modulator, bool bit)
{
    modulator->is_space ^= !bit;
    modulator->ones = bit ? modulator->ones + 1 : 0;
    int16_t samples[RATE_HZ / BAUD];
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        modulator->phase += 2 * G_PI * (modulator->is_space ? 2200 : 1200) / RATE_HZ;
        samples[i] = (int16_t)(12000 * sin(modulator->phase));
    }
    g_byte_array_append(modulator->audio, (const uint8_t *)samples, sizeof samples);
}

static void send_bytes(struct modulator *modulator, const uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < 8 * count; i++) {
        send_bit(modulator, bytes[i / 8] >> i % 8 & 1);
        if (modulator->ones == 5)
            send_bit(modulator, false);
    }
}

static void send_flags(struct modulator *modulator, int count)
{
    for (int i = 0; i < 8 * count; i++)
        send_bit(modulator, FLAG >> i % 8 & 1);
}

/* An AX.25 UI frame, with its CRC-16/X-25. */
static void add_marker(GByteArray *audio, const char text[8])
{
    uint8_t frame[26] = "MARKER0MARKER0\x03\xF0";
    for (int i = 0; i < 14; i++)
        frame[i] = (uint8_t)(frame[i] << 1 | (i == 13));
    memcpy(frame + 16, text, 8);
    unsigned crc = 0xFFFF;
    for (int i = 0; i < 8 * 24; i++)
        crc = crc >> 1 ^ (((crc ^ frame[i / 8] >> i % 8) & 1) ? 0x8408 : 0);
    frame[24] = (uint8_t)~crc;
    frame[25] = (uint8_t)(~crc >> 8);

    struct modulator modulator = {.audio = audio};
    send_flags(&modulator, 12);
    send_bytes(&modulator, frame, sizeof frame);
    send_flags(&modulator, 4);
    waveform_fill(audio, 0, RATE_HZ / 20 * sizeof(int16_t));
}

struct reading {
    struct decoding *decoding;
    char marker[9];
};

/* "[0.3] SOURCE>DESTINATION,RELAY*,RELAY:text", where a star marks one that has relayed it. */
static bool on_line(void *context, const char *line, size_t length G_GNUC_UNUSED)
{
    struct reading *reading = context;
    g_auto(GStrv) parts = g_regex_split_simple("^\\[[0-9.]+\\] ([^>:]+)>([^,:]+),?([^:]*):(.*)$",
                                               line, G_REGEX_RAW | G_REGEX_DOTALL, 0);
    if (g_strv_length(parts) < 5)
        return false;
    if (g_str_equal(parts[1], "MARKER"))
        return g_str_equal(parts[4], reading->marker);
    cJSON *fields = cJSON_CreateObject();
    /* A model and id name the transmitter, which for a relayed packet is not its source. */
    if (!strchr(parts[3], '*')) {
        cJSON_AddStringToObject(fields, "model", "AX.25");
        decoding_put_text(fields, "id", parts[1]);
    }
    decoding_put_text(fields, "source", parts[1]);
    decoding_put_text(fields, "destination", parts[2]);
    decoding_put_text(fields, "path", parts[3]);
    decoding_put_text(fields, "text", parts[4]);
    decoding_add(reading->decoding, fields, NAN);
    return false;
}

static bool decode(struct decoding *decoding, struct error *err)
{
    const char *first = "direwolf -c " CHILD_CONFIG_PATH " -r 24000 -n 1 -b 16 -B 1200 -t 0 -q hd";
    struct reading reading = {.decoding = decoding};
    g_snprintf(reading.marker, sizeof reading.marker, "%08x", g_random_int());
    g_autoptr(GByteArray) input = g_byte_array_new();
    waveform_add_fm(input, decoding->cut, RATE_HZ);
    add_marker(input, reading.marker);

    struct child *child = &decoding->decoder->children[0];
    if ((double)child->bytes_given > sizeof(int16_t) * RATE_HZ * max_input_s)
        child_end(child);
    struct child_job job = {.config = config,
                            .input = input,
                            .on_line = on_line,
                            .context = &reading,
                            .keeps_process = true};
    return decoding_run(decoding, 0, first, "-", job, err);
}

const struct decoder_kind direwolf_kind = {"direwolf", decoder_suits_narrow_fm, decode};
