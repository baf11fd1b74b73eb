#include "source/file/file_name.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#include "base/quantity.h"

#define WORD(words) "(?<![a-z0-9])(?:" words ")(?![a-z0-9])"
#define EXTENSION(words) "\\.(?:" words ")$"
#define SATDUMP(extension) "_(?<rate>\\d+)sps_(?<hz>\\d+)hz.*\\." extension "$"
#define RF_ANALYZER(radio) "_" radio "_[0-9.]+[kmg]?hz_[0-9.]+[km]?sps\\.iq$"

static const char real_or_iq[] =
    "its extension means IQ to some programs and real samples to others";
static const char audio[] = "its name marks demodulated sound, not IQ";

/* Each row that matches adds what the rows above it have left open. The groups `hz` and `rate`
 * capture the frequency and the sample rate. */
static const struct convention {
    const char *pattern, *datatype, *doubt;
} conventions[] = {
    /* clang-format off */
    /* rtl_433, inspectrum, GNU Radio, Universal Radio Hacker, PortaPack, bladeRF */
    {EXTENSION("cu8|uc8|data|complex16u"), "cu8", NULL},
    {EXTENSION("cs8|ci8|sc8|c8|complex16s"), "ci8", NULL},
    {EXTENSION("cs16|ci16|sc16|c16|complex32s"), "ci16_le", NULL},
    {EXTENSION("cu16|complex32u"), "cu16_le", NULL},
    {EXTENSION("sc16q11"), "ci16_le:12", NULL},
    {EXTENSION("cs32|ci32|sc32|c32"), "ci32_le", NULL},
    {EXTENSION("cf32|fc32|cfile|complex|coco"), "cf32_le", NULL},
    {EXTENSION("cf64|fc64"), "cf64_le", NULL},
    /* SatDump: 2023-08-05_08-02-00_1000000SPS_2274000000Hz.s16 */
    {SATDUMP("u8"), "cu8", NULL},
    {SATDUMP("s8"), "ci8", NULL},
    {SATDUMP("s16"), "ci16_le", NULL},
    {SATDUMP("f32"), "cf32_le", NULL},
    /* gqrx_20240131_235959_145500000_1800000_fc.raw */
    {"gqrx_\\d{8}_\\d{6}_(?<hz>\\d+)_(?<rate>\\d+)_fc(?![a-z0-9])", "cf32_le", NULL},
    /* Universal Radio Hacker: HackRF-20240302_123001-433_92MHz-2MSps-2MHz.complex16s */
    {"-(?<hz>\\d+(_\\d+)?[kmg]?)hz-(?<rate>\\d+(_\\d+)?[kmg]?)sps", NULL, NULL},
    /* osmocom_fft: name-f4.342500e+08-s2.000000e+06-t20200916152347.cfile */
    {"-f(?<hz>\\d\\.\\d+e\\+\\d+)-s(?<rate>\\d\\.\\d+e\\+\\d+)", NULL, NULL},
    /* KiwiSDR: 20240302T123001Z_7100000_station_iq.wav, or host_2024-03-02T12_30_01Z_7100.00_iq.wav */
    {"\\d{8}t\\d{6}z_(?<hz>\\d+)_(.*_)?iq\\.wav$", NULL, NULL},
    {"\\dt\\d\\d.\\d\\d.\\d\\dz_(?<khz>\\d+\\.\\d+)_iq\\.wav$", NULL, NULL},
    /* WavViewDX and rsp-recorder: iq_pcm16_ch1_cf900000_sr2000000_dt20260516-043013.raw */
    {"iq_pcm16_ch1_cf(?<hz>\\d+)_sr(?<rate>\\d+)", "ci16_le", NULL},
    /* RF Analyzer: 2024-03-02-12-30-01_rtlsdr_100000000Hz_1000000Sps.iq */
    {RF_ANALYZER("rtl-?sdr"), "cu8", NULL},
    {RF_ANALYZER("hackrf"), "ci8", NULL},
    /* The sound recorders of SDR# and HDSDR, SDR++ and gqrx write two channels too. */
    {"hz_af\\.wav$|^audio_\\d+hz_.*\\.wav$|^gqrx_\\d{8}_\\d{6}_\\d+\\.wav$", NULL, audio},
    /* A word anywhere in the name */
    {WORD("cu8"), "cu8", NULL},
    {WORD("cs8|ci8|sc8"), "ci8", NULL},
    {WORD("cs16|ci16|sc16"), "ci16_le", NULL},
    {WORD("cf32|fc32"), "cf32_le", NULL},
    {EXTENSION("u8|s8|s16|f32|f64"), NULL, real_or_iq},
    /* clang-format on */
};

static const double max_dongle_rate_hz = 3.2e6;

/* Names spell the decimal point in three ways. */
static double parse(char *text)
{
    struct error ignored;
    double value;
    return quantity_parse_hz(g_strdelimit(text, ",_", '.'), &value, &ignored) ? value : NAN;
}

/* `name` is in lower case. The caller owns the result, which is NULL unless there is a match. */
static GMatchInfo *find(const char *pattern, const char *name)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, name, 0, &match) ? g_steal_pointer(&match) : NULL;
}

static void capture(const GMatchInfo *match, const char *group, double unit, double *value)
{
    g_autofree char *text = g_match_info_fetch_named(match, group);
    if (text && isnan(*value))
        *value = parse(text) * unit;
}

static void read_conventions(const char *name, struct name_labels *labels)
{
    bool is_from_word = false;
    for (const struct convention *row = conventions; row < conventions + G_N_ELEMENTS(conventions);
         row++) {
        g_autoptr(GMatchInfo) match = find(row->pattern, name);
        if (!match)
            continue;
        capture(match, "hz", 1, &labels->frequency_hz.value);
        capture(match, "khz", 1e3, &labels->frequency_hz.value);
        capture(match, "rate", 1, &labels->sample_rate_hz.value);
        if (row->datatype && is_from_word) {
            labels->encoding = (struct encoding){0};
            labels->encoding_doubt = "its name gives two formats";
        } else if (row->datatype && !labels->encoding.kind) {
            encoding_parse(row->datatype, &labels->encoding);
            is_from_word = g_str_has_prefix(row->pattern, "(?<!");
        }
        if (row->doubt == audio)
            error_set(&labels->frequency_hz.doubt, ERROR_INVALID, "%s", audio);
        else if (row->doubt)
            labels->encoding_doubt = row->doubt;
    }
}

/* From the surest kind of each label to the least sure. */
enum word_kind {
    RATE_SPS,
    RATE_K,
    RATE_SHORT, /* 2M4 */
    FREQUENCY,
    FREQUENCY_SMALL_M,
};

struct word {
    enum word_kind kind;
    double value;
    bool is_plain_hz;
    char text[32];
};

static struct word read_word(const GMatchInfo *match, const char *typed)
{
    g_autofree char *number = g_match_info_fetch_named(match, "number");
    g_autofree char *prefix = g_match_info_fetch_named(match, "prefix");
    g_autofree char *digits = g_match_info_fetch_named(match, "digits");
    g_autofree char *unit = g_match_info_fetch_named(match, "unit");
    g_autofree char *text = g_strconcat(number, *digits ? "." : "", digits, prefix, NULL);
    int start = 0, end = 0;
    g_match_info_fetch_pos(match, 0, &start, &end);
    struct word word = {FREQUENCY, parse(text), .is_plain_hz = !*prefix};
    g_snprintf(word.text, sizeof word.text, "%.*s", end - start, typed + start);
    if (*unit)
        word.kind = *unit == 's' ? RATE_SPS : FREQUENCY;
    else if (*prefix == 'k')
        word.kind = RATE_K;
    else if (*digits && word.value <= max_dongle_rate_hz)
        word.kind = RATE_SHORT;
    else if (!*digits && *prefix != 'm')
        word.value = NAN; /* a bare number, or 4G */
    else if (typed[end - 1] == 'm')
        word.kind = FREQUENCY_SMALL_M;
    return word;
}

static GArray *read_words(const char *name, const char *typed)
{
    /* The comma in 1,024k may be a decimal point or not, so such a word is ignored. */
    g_autoptr(GMatchInfo) match = find(
        "(?<![a-z0-9])(?<![0-9][.,])(?<number>\\d+(?:\\.\\d+|,(?!\\d{3}\\D)\\d+)?)(?![0-9.,]) ?"
        "(?<prefix>[kmg]?)(?<digits>(?<=\\d[kmg])\\d+|)(?<unit>hz|sps|)(?![a-z0-9])",
        name);
    GArray *words = g_array_new(false, false, sizeof(struct word));
    for (; match && g_match_info_matches(match); g_match_info_next(match, NULL)) {
        struct word word = read_word(match, typed);
        if (!isnan(word.value))
            g_array_append_val(words, word);
    }
    return words;
}

/* Takes the words of one kind, other than `except`, unless the label is settled. Returns the word
 * that gave it. */
static const struct word *choose(const GArray *words, enum word_kind kind, double except,
                                 struct named_value *label)
{
    const struct word *chosen = NULL;
    for (guint i = 0; isnan(label->value) && !label->doubt.code && i < words->len; i++) {
        const struct word *word = &g_array_index(words, struct word, i);
        if (word->kind != kind || word->value == except)
            continue;
        if (chosen && chosen->value != word->value)
            error_set(&label->doubt, ERROR_INVALID, "its name gives both %s and %s", chosen->text,
                      word->text);
        chosen = word;
    }
    if (!chosen || label->doubt.code)
        return NULL;
    label->value = chosen->value;
    return chosen;
}

static bool may_be_metres(double frequency_hz)
{
    return fmod(frequency_hz, 1e6) == 0 && (frequency_hz <= 80e6 || frequency_hz == 160e6);
}

static void choose_labels(const GArray *words, double known_rate_hz, struct name_labels *labels)
{
    struct named_value *rate = &labels->sample_rate_hz, *frequency = &labels->frequency_hz;
    for (enum word_kind kind = RATE_SPS; kind <= RATE_SHORT; kind++)
        choose(words, kind, NAN, rate);

    /* By rtl_433's rule 2.4M is a frequency, but people do write the rate that way. */
    double rate_hz = isnan(rate->value) ? known_rate_hz : rate->value;
    choose(words, FREQUENCY, rate_hz, frequency);
    choose(words, RATE_SHORT, rate_hz, frequency);
    const struct word *small_m = choose(words, FREQUENCY_SMALL_M, rate_hz, frequency);
    const struct word *same = choose(words, FREQUENCY, NAN, frequency);
    if (same && isnan(rate->value) && !same->is_plain_hz)
        frequency->value = NAN;
    if (small_m && may_be_metres(small_m->value)) {
        frequency->value = NAN;
        error_set(&frequency->doubt, ERROR_INVALID,
                  "the %s in its name may be megahertz, metres or minutes", small_m->text);
    }
}

struct name_labels file_name_read(const char *path, double known_rate_hz)
{
    g_autofree char *typed = g_path_get_basename(path);
    g_autofree char *name = g_ascii_strdown(typed, -1);
    struct name_labels labels = {.frequency_hz.value = NAN, .sample_rate_hz.value = NAN};
    read_conventions(name, &labels);
    g_autoptr(GArray) words = read_words(name, typed);
    choose_labels(words, known_rate_hz, &labels);
    return labels;
}
