/* multimon-ng, for pagers, DTMF and emergency alerts. Its other tone and Morse decoders have no
 * check, and find messages in speech. Each cut gets a new process, since the pager decoder holds
 * back an unfinished message, which would then come with the next cut. */
#include <math.h>
#include <string.h>

#include "features/decoders/decoder.h"
#include "features/decoders/waveform.h"

enum {
    RATE_HZ = 22050,
    TONE_WINDOW = RATE_HZ / 50,
};

struct reading {
    struct decoding *decoding;
    GString *digits;
};

static char **match(const char *pattern, const char *line)
{
    g_auto(GStrv) parts = g_regex_split_simple(pattern, line, G_REGEX_RAW | G_REGEX_DOTALL, 0);
    return g_strv_length(parts) > 1 ? g_steal_pointer(&parts) : NULL;
}

/* "Address: 1234567  Function: 3  Alpha:   Hello<NUL>" */
static bool put_page(cJSON *fields, const char *text)
{
    g_auto(GStrv) parts = match("^Address: *(\\d+) +Function: *(\\d) *", text);
    if (!parts)
        return false;
    cJSON_AddNumberToObject(fields, "address", g_ascii_strtod(parts[1], NULL));
    cJSON_AddNumberToObject(fields, "function", g_ascii_strtod(parts[2], NULL));
    g_auto(GStrv) body =
        parts[3]
            ? match("^(?:Alpha:   |Numeric: |Skyper:  )(.*?)(?:<NUL>|<EOT>|<ETX>| )*$", parts[3])
            : NULL;
    if (body)
        decoding_put_text(fields, "text", body[1]);
    return true;
}

static bool on_line(void *context, const char *line, size_t length G_GNUC_UNUSED)
{
    struct reading *reading = context;
    g_auto(GStrv) parts = match("^([A-Z][A-Z0-9_]+)[:|] ?", line);
    if (!parts || !parts[2])
        return false;
    if (g_str_equal(parts[1], "DTMF")) {
        g_string_append(reading->digits, parts[2]);
        return false;
    }
    cJSON *fields = cJSON_CreateObject();
    cJSON_AddStringToObject(fields, "protocol", parts[1]);
    if (!put_page(fields, parts[2]))
        decoding_put_text(fields, "text", parts[2]);
    decoding_add(reading->decoding, fields, NAN);
    return false;
}

/* The tone's share of the window's power. */
static double tone_share(const int16_t *window, double frequency_hz)
{
    double factor = 2 * cos(2 * G_PI * frequency_hz / RATE_HZ), last = 0, before = 0, energy = 1;
    for (int i = 0; i < TONE_WINDOW; i++) {
        double next = window[i] + factor * last - before;
        before = last;
        last = next;
        energy += (double)window[i] * window[i];
    }
    return 2 * (last * last + before * before - factor * last * before) / TONE_WINDOW / energy;
}

/* multimon-ng also finds digits in vowels. A real one has its two tones, and little else, for 40 ms
 * or more. */
static bool is_heard(char digit, const GByteArray *audio)
{
    static const char keys[] = "123A456B789C*0#D";
    static const double rows_hz[] = {697, 770, 852, 941}, columns_hz[] = {1209, 1336, 1477, 1633};
    const char *key = strchr(keys, digit);
    const int16_t *samples = (const void *)audio->data;
    int run = 0;
    for (size_t i = 0; key && run < 4 && i + TONE_WINDOW <= audio->len / 2; i += TONE_WINDOW / 4) {
        double low = tone_share(samples + i, rows_hz[(key - keys) / 4]);
        double high = low > 0.1 ? tone_share(samples + i, columns_hz[(key - keys) % 4]) : 0;
        run = high > 0.1 && low + high > 0.8 ? run + 1 : 0;
    }
    return run == 4;
}

static void add_digits(struct decoding *decoding, const char *digits, const GByteArray *audio)
{
    g_autoptr(GString) heard = g_string_new(NULL);
    for (const char *digit = digits; *digit; digit++)
        if (strchr(heard->str, *digit) || is_heard(*digit, audio))
            g_string_append_c(heard, *digit);
    if (heard->len == 0)
        return;
    cJSON *fields = cJSON_CreateObject();
    cJSON_AddStringToObject(fields, "protocol", "DTMF");
    cJSON_AddStringToObject(fields, "text", heard->str);
    decoding_add(decoding, fields, NAN);
}

static bool decode(struct decoding *decoding, struct error *err)
{
    /* Correcting two bits of a pager's word costs ten times the CPU, and lets noise through. */
    const char *first =
        "multimon-ng -q -t raw -b 1 -a POCSAG512 -a POCSAG1200 -a POCSAG2400 -a DTMF -a EAS";
    g_autoptr(GByteArray) input = g_byte_array_new();
    waveform_add_fm(input, decoding->cut, RATE_HZ);
    g_autoptr(GString) digits = g_string_new(NULL);
    struct child_job job = {
        .input = input, .on_line = on_line, .context = &(struct reading){decoding, digits}};
    if (!decoding_run(decoding, 0, first, "-", job, err))
        return false;
    add_digits(decoding, digits->str, input);
    return true;
}

const struct decoder_kind multimon_kind = {"multimon-ng", decoder_suits_narrow_fm, decode};
