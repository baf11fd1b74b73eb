#include "support/unit.h"

#include <glib.h>

#include "base/timestamp.h"

static void every_spelling_gives_the_same_moment(void **state)
{
    (void)state;
    const char *const spellings[] = {
        "1798227000",
        "1.798227e9",
        "2026-12-25T19:30:00Z",
        "2026-12-25t19:30:00.000z",
        "2026-12-25 19:30",
        " 2026-12-25 19:30:00 UTC ",
        "2026-12-25T20:30:00+01:00",
        "2026-12-25T20:30:00 01:00",
        "2026-12-25 14:30:00 -0500",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        double time_s = 0;
        struct error err;
        if (!timestamp_parse(spellings[i], &time_s, &err) || time_s != 1798227000)
            fail_msg("%s gives %f", spellings[i], time_s);
    }
}

static void what_is_no_moment_is_refused(void **state)
{
    (void)state;
    const char *const texts[] = {"",           "soon", "2026-02-30",   "2026-12-25T25:00",
                                 "12/01/2026", "nan",  "1798227000000"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        double time_s = 0;
        struct error err;
        if (timestamp_parse(texts[i], &time_s, &err))
            fail_msg("%s gives %f", texts[i], time_s);
    }
}

static void formatting_rounds_to_microseconds(void **state)
{
    (void)state;
    assert_string_equal(timestamp_format(1798227000.25).text, "2026-12-25T19:30:00.250000Z");
    assert_string_equal(timestamp_format(59.9999999).text, "1970-01-01T00:01:00.000000Z");
    assert_string_equal(timestamp_format(-1e300).text, "0001-01-01T00:00:00.000000Z");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_same_moment),
        cmocka_unit_test(what_is_no_moment_is_refused),
        cmocka_unit_test(formatting_rounds_to_microseconds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
