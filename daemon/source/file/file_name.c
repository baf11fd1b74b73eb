#include "source/file/file_name.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#include "base/quantity.h"

static const struct {
    const char *word;
    enum iq_format format;
    bool only_as_extension;
} format_words[] = {
    {"cu8", IQ_CU8, false},       {"data", IQ_CU8, true},     {"complex16u", IQ_CU8, true},
    {"cs8", IQ_CS8, false},       {"ci8", IQ_CS8, false},     {"sc8", IQ_CS8, false},
    {"complex16s", IQ_CS8, true}, {"cs16", IQ_CS16, false},   {"ci16", IQ_CS16, false},
    {"sc16", IQ_CS16, false},     {"cf32", IQ_CF32, false},   {"fc32", IQ_CF32, false},
    {"cfile", IQ_CF32, true},     {"complex", IQ_CF32, true},
};

/* Recorders with a fixed pattern, which captures the frequency and then the rate. */
static const struct convention {
    const char *pattern;
    enum iq_format default_format;
} conventions[] = {
    /* gqrx_20240131_235959_145500000_1800000_fc.raw */
    {"gqrx_[0-9]{8}_[0-9]{6}_([0-9]+)_([0-9]+)_fc(?![a-z0-9])", IQ_CF32},
    /* Universal Radio Hacker: HackRF-20240302_123001-433_92MHz-2MSps-2MHz.complex16s */
    {"-([0-9]+(?:_[0-9]+)?[kmg]?)hz-([0-9]+(?:_[0-9]+)?[kmg]?)sps", IQ_UNKNOWN},
};

static enum iq_format format_of_word(const char *word, bool is_extension)
{
    for (size_t i = 0; i < G_N_ELEMENTS(format_words); i++)
        if (g_str_equal(word, format_words[i].word) &&
            (is_extension || !format_words[i].only_as_extension))
            return format_words[i].format;
    return IQ_UNKNOWN;
}

static enum iq_format read_format(const char *name)
{
    g_auto(GStrv) words = g_strsplit_set(name, "_- .", -1);
    const char *dot = strrchr(name, '.');
    enum iq_format format = dot ? format_of_word(dot + 1, true) : IQ_UNKNOWN;
    for (guint i = g_strv_length(words); i > 0 && format == IQ_UNKNOWN; i--)
        format = format_of_word(words[i - 1], false);
    return format;
}

/* The number in `group`, with its k, m or g. Names spell the decimal point in three ways. */
static double read_number(const GMatchInfo *match, int group)
{
    g_autofree char *text = g_match_info_fetch(match, group);
    struct error ignored;
    double value;
    return quantity_parse_hz(g_strdelimit(text, ",_", '.'), &value, &ignored) ? value : NAN;
}

static bool read_convention(const char *name, const struct convention *convention,
                            struct recording_labels *labels)
{
    g_autoptr(GRegex) regex = g_regex_new(convention->pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, name, 0, &match))
        return false;
    labels->frequency_hz = read_number(match, 1);
    labels->sample_rate_hz = read_number(match, 2);
    if (labels->format == IQ_UNKNOWN)
        labels->format = convention->default_format;
    return true;
}

/* The last whole word that is a number with one of `units`, and is not `except`. */
static double read_last(const char *name, const char *units, double except)
{
    /* The comma in 1,024k may be a decimal point or not, so such a word is ignored. */
    g_autofree char *pattern =
        g_strdup_printf("(?<![a-z0-9])(?<![0-9][.,])(?=[0-9.,]+ ?(?:%s)(?![a-z0-9]))"
                        "([0-9]+(?:\\.[0-9]+|,(?![0-9]{3}[^0-9])[0-9]+)?(?![0-9.,]) ?[kmg]?)",
                        units);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    double last = NAN;
    for (g_regex_match(regex, name, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        double value = read_number(match, 1);
        if (value != except)
            last = value;
    }
    return last;
}

static void read_words(const char *name, double known_rate_hz, struct recording_labels *labels)
{
    labels->sample_rate_hz = read_last(name, "k|[kmg]?sps", NAN);
    /* By rtl_433's rule 2.4M is a frequency, but people do write the rate that way. */
    double spelt_rate_hz = isnan(labels->sample_rate_hz) ? known_rate_hz : NAN;
    labels->frequency_hz = read_last(name, "m|[kmg]?hz", spelt_rate_hz);
    if (isnan(labels->frequency_hz))
        labels->frequency_hz = read_last(name, "hz", NAN);
}

struct recording_labels file_name_read(const char *path, double known_rate_hz)
{
    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *name = g_ascii_strdown(base, -1);
    struct recording_labels labels = {read_format(name), NAN, NAN};
    for (size_t i = 0; i < G_N_ELEMENTS(conventions); i++)
        if (read_convention(name, &conventions[i], &labels))
            return labels;
    read_words(name, known_rate_hz, &labels);
    return labels;
}

bool file_name_ends_with(const char *path, const char *lower_case_suffix)
{
    g_autofree char *lower_case = g_ascii_strdown(path, -1);
    return g_str_has_suffix(lower_case, lower_case_suffix);
}
