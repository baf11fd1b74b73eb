#include "features/report/markup.h"

#include <math.h>

#include "base/quantity.h"
#include "features/history/text.h"

void markup_add(GString *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(out, text);
}

static struct words words_printf(const char *format, ...) G_GNUC_PRINTF(1, 2);

static struct words words_printf(const char *format, ...)
{
    struct words words;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(words.text, sizeof words.text, format, arguments);
    va_end(arguments);
    return words;
}

struct words words_time(GTimeZone *zone, double time_s, const char *format)
{
    g_autoptr(GString) text = g_string_new(NULL);
    text_append_time(text, zone, llround(time_s), format);
    return words_printf("%s", text->str);
}

struct words words_duration(double duration_s)
{
    static const struct {
        double length_s;
        const char *name;
    } units[] = {{86400, "d"}, {3600, "h"}, {60, "min"}, {1, "s"}};
    for (size_t i = 0; i + 1 < G_N_ELEMENTS(units); i++) {
        double small = round(duration_s / units[i + 1].length_s);
        double ratio = units[i].length_s / units[i + 1].length_s, large = floor(small / ratio);
        if (duration_s < units[i].length_s * (i == 0 ? 2 : 1) - 0.5)
            continue;
        return small == large * ratio ? words_printf("%.0f %s", large, units[i].name)
                                      : words_printf("%.0f %s %.0f %s", large, units[i].name,
                                                     small - large * ratio, units[i + 1].name);
    }
    return words_printf(duration_s < 0.95 ? "%.2g s" : "%.0f s", duration_s);
}

struct words words_frequency(double frequency_hz, double step_hz)
{
    double digit_hz = pow(10, floor(log10(fmax(step_hz, 1))));
    return words_printf("%s",
                        quantity_format(round(frequency_hz / digit_hz) * digit_hz, "Hz").text);
}

struct words words_level(double level_db)
{
    return isnan(level_db) ? words_printf("–")
                           : words_printf("%s%.1f", level_db <= -0.05 ? "−" : "", fabs(level_db));
}

const char *words_bound(const char *bound)
{
    return !bound                        ? ""
           : g_str_equal(bound, "lower") ? "≥ "
           : g_str_equal(bound, "upper") ? "≤ "
                                         : "≈ ";
}
