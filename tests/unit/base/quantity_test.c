#include "support/unit.h"

#include <glib.h>

#include "base/quantity.h"

struct example {
    const char *text;
    double value;
};

static void reads_frequencies_as_people_type_them(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"433.92M", 433920000},
        {"250k", 250e3},
        {" 1.2 GHz\r\n", 1.2e9},
        {"2.4 MS/s", 2.4e6},
        {"2.048msps", 2048000},
        {"-125m", -125e6},
        {"\u2212125\u00a0MHz", -125e6},
        {"1e6", 1e6},
        {"1.5E+3 kHz", 1.5e6},
        {".5M", 5e5},
        {"433,92 MHz", 433920000},
        {"0,125M", 125000},
        {"1420,405 MHz", 1420405000},
        {"1 420,405 MHz", 1420405000},
        {"1,420.405 MHz", 1420405000},
        {"1.420,405 MHz", 1420405000},
        {"1420.405 752 MHz", 1420405752},
        {"100 000 000", 1e8},
        {"100,000,000", 1e8},
        {"433.920.000 Hz", 433920000},
        {"100_000_000", 1e8},
        {"7'100 kHz", 7.1e6},
        {"10.489550001G", 10489550001},
        {"0", 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        struct error err;
        double hz = NAN;
        if (!quantity_parse_hz(examples[i].text, &hz, &err))
            fail_msg("%s", err.text);
        assert_near(hz, examples[i].value, 0);
    }
}

static void refuses_what_is_no_frequency(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "",     "M",     ".",   "-",     "nan",     "inf", "0x10",    "1e",   "1e999", "1MM",
        "10ms", "1.2.3", "1 2", "1,2,3", "88-108M", "1M5", "12 34.5", "1.,2", "\xff",  "--1",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        struct error err;
        double hz;
        if (quantity_parse_hz(texts[i], &hz, &err))
            fail_msg("\"%s\" was read as %g", texts[i], hz);
        assert_int_equal(err.code, ERROR_INVALID);
    }
}

static void refuses_text_of_any_excessive_length(void **state)
{
    (void)state;
    for (size_t length = 90; length < 110; length++) {
        g_autofree char *zeros = g_strnfill(length, '0');
        struct error err;
        double hz;
        assert_int_equal(quantity_parse_hz(zeros, &hz, &err), length <= 98);
    }
}

static void names_an_ambiguous_comma(void **state)
{
    (void)state;
    struct error err;
    double hz;
    assert_false(quantity_parse_hz("1,234M", &hz, &err));
    assert_contains(err.text, "\"1,234M\" is ambiguous: the comma");
}

static void formatted_whole_hertz_read_back_exactly(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 5000; i++) {
        double hz = floor(pow(10, g_rand_double_range(random, 0, 12)));
        struct error err;
        double read = NAN;
        assert_true(quantity_parse_hz(quantity_format(hz, "Hz").text, &read, &err));
        assert_near(read, hz, 0);
    }
}

static void reads_numbers_with_their_own_unit_only(void **state)
{
    (void)state;
    struct error err;
    double value;
    assert_true(quantity_parse_number("-49,6 db", "dB", &value, &err));
    assert_near(value, -49.6, 0);
    assert_true(quantity_parse_number("-40dB", "dBFS", &value, &err));
    assert_near(value, -40, 0);
    assert_false(quantity_parse_number("-40 dBm", "dBFS", &value, &err));
    assert_false(quantity_parse_number("3 dBm", "dB", &value, &err));
    assert_false(quantity_parse_number("3k", NULL, &value, &err));
}

static void reads_durations(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"90", 90},     {"90s", 90},     {"5 min", 300},
        {"1.5h", 5400}, {"250ms", 0.25}, {"2 Days", 172800},
    };
    struct error err;
    double seconds = NAN;
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        assert_true(quantity_parse_seconds(examples[i].text, &seconds, &err));
        assert_near(seconds, examples[i].value, 0);
    }
    assert_false(quantity_parse_seconds("1h30", &seconds, &err));
    assert_false(quantity_parse_seconds("1e308 h", &seconds, &err));
}

static void formats_with_a_fitting_prefix(void **state)
{
    (void)state;
    assert_string_equal(quantity_format(433920000, "Hz").text, "433.92 MHz");
    assert_string_equal(quantity_format(2.4e6, "S/s").text, "2.4 MS/s");
    assert_string_equal(quantity_format(-125e3, "Hz").text, "-125 kHz");
    assert_string_equal(quantity_format(-0.0, "Hz").text, "0 Hz");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_frequencies_as_people_type_them),
        cmocka_unit_test(refuses_what_is_no_frequency),
        cmocka_unit_test(refuses_text_of_any_excessive_length),
        cmocka_unit_test(names_an_ambiguous_comma),
        cmocka_unit_test(formatted_whole_hertz_read_back_exactly),
        cmocka_unit_test(reads_numbers_with_their_own_unit_only),
        cmocka_unit_test(reads_durations),
        cmocka_unit_test(formats_with_a_fitting_prefix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
