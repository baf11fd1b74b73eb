#include "base/quantity.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    TEXT_MAX_BYTES = 100,
};

/* A number and what follows it. The digits stay text until a prefix has been added to the exponent,
 * so that the value is rounded only once. */
struct reading {
    char mantissa[TEXT_MAX_BYTES + 1];
    long exponent;
    char suffix[TEXT_MAX_BYTES + 1]; /* lower case, without spaces */
};

/* Word processors and phones have their own spaces, minus signs and apostrophes. */
static char plain_character(gunichar c)
{
    if (g_unichar_isspace(c) || c == '_' || c == '\'' || c == 0x2019)
        return ' ';
    if (c == 0x2212 || c == 0x2013)
        return '-';
    return c < 0x80 ? g_ascii_tolower((char)c) : '?';
}

static bool make_plain(const char *text, char plain[TEXT_MAX_BYTES + 1])
{
    if (strlen(text) > TEXT_MAX_BYTES || !g_utf8_validate(text, -1, NULL))
        return false;
    char *end = plain;
    for (const char *c = text; *c; c = g_utf8_next_char(c))
        *end++ = plain_character(g_utf8_get_char(c));
    *end = '\0';
    g_strstrip(plain);
    return true;
}

/* The length of the digits and separators at the start of `text`. */
static size_t mantissa_length(const char *text)
{
    size_t length = strspn(text, "0123456789., ");
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return length;
}

/* The last point or comma, unless it is repeated and so separates thousands. */
static char *find_decimal_mark(char *number)
{
    char *last = NULL;
    for (char *c = number; *c; c++)
        if (*c == '.' || *c == ',')
            last = c;
    return last && strchr(number, *last) == last ? last : NULL;
}

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, 0, 0);
}

static bool is_digits(const char *text)
{
    return text[strspn(text, "0123456789")] == '\0';
}

/* A comma in "1,234" is a decimal mark to half of the world and separates thousands for the rest.
 */
static bool is_ambiguous(const char *number)
{
    return strchr(number, ',') && matches("^[1-9][0-9]{0,2},[0-9]{3}$", number);
}

static char *append_digits(char *end, const char *text)
{
    for (; *text; text++)
        if (g_ascii_isdigit(*text))
            *end++ = *text;
    return end;
}

/* Writes `number` as strtod takes it. False if its separators make no sense. */
static bool clean_mantissa(char *number, char *clean)
{
    char *mark = find_decimal_mark(number);
    const char *fraction = mark ? mark + 1 : "";
    if (mark)
        *mark = '\0';
    if (!*number && !*fraction)
        return false;
    if (!is_digits(number) && !matches("^[1-9][0-9]{0,2}([., ])[0-9]{3}(\\1[0-9]{3})*$", number))
        return false;
    if (!is_digits(fraction) && !matches("^([0-9]{3} )+[0-9]{1,3}$", fraction))
        return false;

    clean = append_digits(clean, number);
    *clean++ = '.';
    *append_digits(clean, fraction) = '\0';
    return true;
}

static void read_exponent_and_suffix(const char *rest, struct reading *reading)
{
    if (rest[0] == 'e' && g_ascii_isdigit(rest[1 + (rest[1] == '-' || rest[1] == '+')])) {
        char *end;
        long exponent = strtol(rest + 1, &end, 10);
        reading->exponent = CLAMP(exponent, -9999, 9999);
        rest = end;
    }
    for (char *suffix = reading->suffix; *rest; rest++)
        if (*rest != ' ')
            *suffix++ = *rest;
}

static bool refuse(const char *text, const char *expected, struct error *err)
{
    return error_set(err, ERROR_INVALID, "\"%.60s\" is not %s", text, expected);
}

static bool read_quantity(const char *text, const char *expected, struct reading *reading,
                          struct error *err)
{
    *reading = (struct reading){.mantissa = "+"};
    char plain[TEXT_MAX_BYTES + 1];
    if (!make_plain(text, plain))
        return refuse(text, expected, err);

    const char *start = plain;
    if (*start == '-' || *start == '+')
        reading->mantissa[0] = *start++;
    start += strspn(start, " ");
    size_t length = mantissa_length(start);
    g_autofree char *number = g_strndup(start, length);
    if (is_ambiguous(number))
        return error_set(err, ERROR_INVALID,
                         "\"%s\" is ambiguous: the comma may mark decimals or thousands; write a "
                         "point for decimals, or leave it out",
                         text);
    if (length + 2 > TEXT_MAX_BYTES || !clean_mantissa(number, reading->mantissa + 1))
        return refuse(text, expected, err);
    read_exponent_and_suffix(start + length, reading);
    return true;
}

static double value_of(const struct reading *reading, int power_of_ten)
{
    g_autofree char *text =
        g_strdup_printf("%se%ld", reading->mantissa, reading->exponent + power_of_ten);
    return g_ascii_strtod(text, NULL);
}

static bool store_finite(const char *text, double value, double *result, struct error *err)
{
    if (!isfinite(value))
        return error_set(err, ERROR_INVALID, "\"%s\" is too large", text);
    *result = value;
    return true;
}

bool quantity_parse_hz(const char *text, double *hz, struct error *err)
{
    static const char expected[] = "a frequency such as 433.92M, 250k or 1.2 GHz";
    static const char prefixes[] = "kmg";
    static const char *const units[] = {"", "hz", "s/s", "sa/s", "sps", NULL};

    struct reading reading;
    if (!read_quantity(text, expected, &reading, err))
        return false;
    const char *prefix = reading.suffix[0] ? strchr(prefixes, reading.suffix[0]) : NULL;
    if (!g_strv_contains(units, reading.suffix + (prefix != NULL)))
        return refuse(text, expected, err);
    int power_of_ten = prefix ? 3 * (int)(prefix - prefixes + 1) : 0;
    return store_finite(text, value_of(&reading, power_of_ten), hz, err);
}

/* People shorten dBFS to dB. */
static bool names_unit(const char *suffix, const char *unit)
{
    static const char *const kilobits[] = {"k", "kbit", "kbps", NULL};
    return unit && (g_ascii_strcasecmp(suffix, unit) == 0 ||
                    (g_str_equal(suffix, "db") && g_str_equal(unit, "dBFS")) ||
                    (g_str_equal(unit, "kbit/s") && g_strv_contains(kilobits, suffix)));
}

bool quantity_parse_number(const char *text, const char *unit, double *value, struct error *err)
{
    struct reading reading;
    if (!read_quantity(text, "a number", &reading, err))
        return false;
    if (reading.suffix[0] && !names_unit(reading.suffix, unit)) {
        g_autofree char *expected = g_strconcat("a number", unit ? " in " : NULL, unit, NULL);
        return refuse(text, expected, err);
    }
    return store_finite(text, value_of(&reading, 0), value, err);
}

bool quantity_parse_seconds(const char *text, double *seconds, struct error *err)
{
    static const char expected[] = "a duration such as 90s, 5min or 1.5h";
    static const struct {
        const char *names[7];
        int power_of_ten, factor;
    } units[] = {
        {{"ms"}, -3, 1},
        {{"", "s", "sec", "secs", "second", "seconds"}, 0, 1},
        {{"m", "min", "mins", "minute", "minutes"}, 0, 60},
        {{"h", "hr", "hrs", "hour", "hours"}, 0, 3600},
        {{"d", "day", "days"}, 0, 86400},
    };

    struct reading reading;
    if (!read_quantity(text, expected, &reading, err))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_strv_contains(units[i].names, reading.suffix))
            return store_finite(text, value_of(&reading, units[i].power_of_ten) * units[i].factor,
                                seconds, err);
    return refuse(text, expected, err);
}

struct quantity_text quantity_format(double value, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G"};
    size_t prefix = 0;
    double scale = 1;
    while (prefix + 1 < G_N_ELEMENTS(prefixes) && fabs(value) >= 1000 * scale) {
        prefix++;
        scale *= 1000;
    }

    /* Twelve digits show every hertz below a terahertz. Adding zero turns -0 into 0. */
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(number, sizeof number, "%.12g", value / scale + 0.0);
    struct quantity_text result;
    g_snprintf(result.text, sizeof result.text, "%s %s%s", number, prefixes[prefix], unit);
    g_strchomp(result.text);
    return result;
}
