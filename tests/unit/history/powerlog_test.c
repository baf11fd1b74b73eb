#include "features/history/powerlog/powerlog.h"

#include <glib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/unit.h"

#define NOON "2018-11-18, 12:48:15, "
#define BAND "1000, 1400, 100.00, 64, "
#define LEVELS "-1.25, -2.50, -3.75, -4.50, -4.50"
#define HOP BAND LEVELS "\n"
#define ROW "1000/100: -1.25 -2.5 -3.75 -4.5;"

static const double noon_s = 1542545295;

struct reading {
    char rows[1024]; /* "start/step: level level;" for each */
    char times[256]; /* "end-duration " for each, from the first row's end */
    double first_s;
    struct powerlog_report report;
    struct error error;
};

static void note_row(struct reading *reading, const struct powerlog_row *row)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%.10g/%.10g:", row->bins.start_hz, row->bins.bin_hz);
    for (uint32_t i = 0; i < row->bins.count; i++)
        g_string_append_printf(text, " %g", row->levels_db[i]);
    g_strlcat(reading->rows, g_string_append_c(text, ';')->str, sizeof reading->rows);
    if (!reading->times[0])
        reading->first_s = row->end_s;
    g_string_printf(text, "%g-%g ", row->end_s - reading->first_s, row->duration_s);
    g_strlcat(reading->times, text->str, sizeof reading->times);
}

static struct reading read_bytes(const char *bytes, size_t size, const char *zone,
                                 enum date_order order)
{
    g_setenv("TZ", zone, true);
    int fd = memfd_create("log", 0);
    assert_int_equal(pwrite(fd, bytes, size, 0), size);
    struct reading reading = {0};
    struct powerlog *log = powerlog_open(fd, order, &reading.error);
    for (struct powerlog_row row; log && powerlog_next(log, &row, &reading.error) && row.levels_db;)
        note_row(&reading, &row);
    if (log)
        reading.report = *powerlog_report(log);
    powerlog_close(log);
    close(fd);
    return reading;
}

static struct reading read_text(const char *text)
{
    return read_bytes(text, strlen(text), "UTC", DATE_ORDER_AUTO);
}

static void assert_rows(const char *text, const char *rows, uint64_t lines_skipped)
{
    struct reading reading = read_text(text);
    if (reading.error.code || strcmp(reading.rows, rows) != 0 ||
        reading.report.lines_skipped != lines_skipped)
        fail_msg("%s\ngives \"%s\" %s %s", text, reading.rows, reading.error.text,
                 reading.report.first_skip.text);
}

/* A line for each stamp in the list, which has semicolons between them. */
static struct reading read_stamps(const char *list, const char *zone, enum date_order order)
{
    g_autoptr(GString) text = g_string_new(list);
    g_string_replace(g_string_append_c(text, ';'), ";", ", " HOP, 0);
    return read_bytes(text->str, text->len, zone, order);
}

static void every_spelling_gives_the_same_row(void **state G_GNUC_UNUSED)
{
    static const char *const spellings[] = {
        NOON HOP,
        NOON BAND LEVELS,
        NOON BAND LEVELS "\r\r\n\r\n \r\n\x1a",
        "\xef\xbb\xbf" NOON BAND LEVELS "\r",
        "sep=,\nRoof antenna, 2018\n,,,\ndate,time,low,high,step,samples,dB\n" NOON HOP ",,,,\n",
        NOON BAND LEVELS ",,,\n",
        NOON "1000.0, 1400.0, 100.0, 64, -1.25, -2.5, -3.750000000000000000001, -45e-1\n",
        "18.11.2018;12:48:15;1000;1400;100;64;-1,25;-2,5;-3,75;-4,5;-4,5\n",
        "18.11.18;12:48:15;1.000,00;1 400;100,00;64;\u22121,25;-2,5;-3,75;-4,5;-4,5\n",
        "11/18/2018\t12:48:15 PM\t1,000.00\t1.4E+03\t100\t64\t-1.25\t-2.5\t-3.75\t-4.5\t-4.5\n",
        "\"Nov 18, "
        "2018\",\"12:48:15\",\"1000\",\"1400\",\"100\",\"64\",\"-1,25\",\"-2,5\",\"-3,75\",\"-4,"
        "5\"\n",
        "18/11/2018,\t12:48:15,\t" HOP,
        "18-Nov-18, 12:48:15.000, " HOP,
        "2018/11/18 12:48:15, " HOP,
        "2018-11-18T12:48:15, " HOP,
        "43422, 0.533506944, " HOP,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        assert_rows(spellings[i], ROW, 0);
        assert_near(read_text(spellings[i]).first_s, noon_s, 0);
    }
    gsize size;
    g_autofree char *wide = g_convert(NOON HOP, -1, "UTF-16", "UTF-8", NULL, &size, NULL);
    assert_string_equal(read_bytes(wide, size, "UTC", DATE_ORDER_AUTO).rows, ROW);
}

static void cells_without_a_value_stay_in_place(void **state G_GNUC_UNUSED)
{
    static const char *const cells[] = {"-inf",  "inf",       "nan",       "-nan", "-1.#J",
                                        "1.#R",  "-1.#INF00", "-nan(ind)", "NaN",  "#NAME?",
                                        "=-inf", "",          "N/A"};
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++) {
        g_autofree char *text =
            g_strdup_printf(NOON BAND "%s, -2.50, -3.75, %s, %s\n", cells[i], cells[i], cells[i]);
        assert_rows(text, "1000/100: nan -2.5 -3.75 nan;", 0);
    }
}

static void levels_lie_where_the_logger_measured_them(void **state G_GNUC_UNUSED)
{
    /* Cropping keeps whole bins on either side of the centre, but rounds the edges inwards. */
    assert_rows(NOON "1050, 1350, 100.00, 1, 1, 2, 3, 4, 4\n", "1000/100: 1 2 3 4;", 0);
    assert_rows(NOON "1100, 1300, 100.00, 1, 1, 2, 3, 4, 4\n", "1000/100: 1 2 3 4;", 0);
    assert_rows(NOON "1e6, 2e6, 1e6, 1, 7, 7\n" NOON "2e6, 3e6, 1e6, 1, 8, 8\n",
                "1500000/1000000: 7 8;", 0);
    /* soapy_power has no extra column, even where its last two levels are the same. */
    assert_rows(NOON "1000.5, 1400.5, 100.0, 1, 1, 2, 4, 4\n", "1000.5/100: 1 2 4 4;", 0);

    /* Over so many bins, the step's two decimals are out by more than a bin. */
    g_autoptr(GString) text = g_string_new(NOON "100000000, 102400000, 36.62, 1");
    for (int i = 0; i <= 65536; i++)
        g_string_append(text, ", -1.00");
    assert_contains(read_text(text->str).rows, "100000000/36.62109375:");
}

#define LOW(time) "2018-11-18, " time ", 1000, 1200, 100.00, 1, 1, 2, 2\n"
#define MID(time) "2018-11-18, " time ", 1200, 1400, 100.00, 1, 3, 4, 4\n"
#define TOP(time) "2018-11-18, " time ", 1400, 1600, 100.00, 1, 5, 6, 6\n"
#define SOAPY(time, low, high) "2018-11-18, " time ", " #low ", " #high ", 100.0, 1, 1, 2, 3, 4\n"

static void hops_are_joined(void **state G_GNUC_UNUSED)
{
    assert_rows(LOW("1:00:00") MID("1:00:00") TOP("1:00:00") LOW("1:00:01") TOP("1:00:01")
                    LOW("1:00:02") TOP("1:00:02") MID("1:00:02") MID("1:00:03"),
                "1000/100: 1 2 3 4 5 6;1000/100: 1 2 nan nan 5 6;"
                "1000/100: 1 2 3 4 5 6;1000/100: nan nan 3 4 nan nan;",
                0);

    /* Each hop has its own time and overlaps the next, and the log begins within a sweep. */
    const char *soapy =
        SOAPY("1:00:00", 1200, 1600) SOAPY("1:00:02", 1000, 1400) SOAPY("1:00:04", 1200, 1600)
            SOAPY("1:00:06", 1000, 1400) SOAPY("1:00:08", 1200, 1600) SOAPY("1:00:12", 9000, 9400);
    assert_rows(soapy,
                "1200/100: 1 2 3 4;1000/100: 1 2 3 2 3 4;1000/100: 1 2 3 2 3 4;9000/100: 1 2 3 4;",
                0);
    assert_string_equal(read_text(soapy).times, "0-4 4-4 8-4 12-4 ");

    assert_rows(SOAPY("1:00:00", 1000, 1400) SOAPY("1:00:00", 1430, 1830)
                    SOAPY("1:00:00", 1860, 2260),
                "1000/100: 1 2 3 4 1 2 3 4 1 1 2 3 4;", 0);
}

static void a_cut_anywhere_invents_nothing(void **state G_GNUC_UNUSED)
{
    static const char *const lines[] = {NOON HOP, NOON "1100, 1300, 100.00, 64, " LEVELS "\n",
                                        NOON BAND "-1.25, -2.50, -3.75, -104.5\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_autofree char *twice = g_strconcat(lines[i], lines[i], NULL);
        for (size_t size = strlen(lines[i]) + 1; size < strlen(twice); size++) {
            struct reading reading = read_bytes(twice, size, "UTC", DATE_ORDER_AUTO);
            assert_int_equal(reading.error.code, ERROR_NONE);
            const char *second = strchr(reading.rows, ';') + 1;
            assert_int_equal(reading.report.lines_skipped, *second == '\0');
            if (*second && !g_regex_match_simple("^1000/100: -1.25 -2.5 -3.75 (nan|-(10)?4(.5)?);$",
                                                 second, 0, 0))
                fail_msg("%.*s gives %s", (int)size, twice, second);
        }
    }
}

static void damaged_lines_are_skipped_and_named(void **state G_GNUC_UNUSED)
{
    const char *text =
        NOON HOP "[R82XX] PLL not locked!\r\n" NOON BAND "-1.25, -2." NOON HOP NOON BAND
                 "1, 2\n" NOON BAND "1, 2, 3, -101234\n"
                 "2018-02-30, 12:00:00, " HOP "2018-11-18, 12:48:15+01:00, " HOP NOON
                 "1000, 1400, 0, 1, 1\n" NOON HOP;
    assert_rows(text, ROW ROW, 7);
    assert_contains(read_text(text).report.first_skip.text, "line 2: ");
    assert_contains(read_text("\r\n\r\n" NOON BAND "1, 2\r\n").error.text,
                    "line 3: it has 2 levels where its edges and step give 4");
    assert_contains(read_text("frequency,level\n1,2\n").error.text,
                    "no line in rtl_power's layout");
    assert_contains(read_text("PK\3\4....").error.text, "save it as CSV");
    assert_contains(read_text("\n\n").error.text, "empty");
}

static void dates_are_never_guessed(void **state G_GNUC_UNUSED)
{
    assert_contains(read_stamps("01/02/2024, 0:00", "UTC", DATE_ORDER_AUTO).error.text,
                    "line 1: the date 01/02/2024");
    assert_contains(read_stamps("24-01-13, 0:00", "UTC", DATE_ORDER_AUTO).error.text,
                    "--date-order");
    assert_near(read_stamps("01/02/2024, 0:00", "UTC", DATE_ORDER_DMY).first_s, 1706745600, 0);
    assert_near(read_stamps("02/01/24, 12:00 AM", "UTC", DATE_ORDER_MDY).first_s, 1706745600, 0);
    assert_near(read_stamps("24-02-01, 0:00", "UTC", DATE_ORDER_YMD).first_s, 1706745600, 0);
    assert_string_equal(
        read_stamps("1/31/2024, 23:59:50;2/1/2024, 0:00:00", "UTC", DATE_ORDER_AUTO).times,
        "0-10 10-10 ");
}

static void pauses_stay_gaps(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) list =
        g_string_new("@0:00;@0:10;@0:21;@0:30;@9:00;@9:10;@30:00;@31:00;@32:00");
    g_string_replace(list, "@", "2024-01-01, 0:", 0);
    assert_string_equal(read_stamps(list->str, "UTC", DATE_ORDER_AUTO).times,
                        "0-10 10-10 21-11 30-9 540-9 550-10 1800-10 1860-60 1920-60 ");
}

static struct reading read_in_berlin(const char *date, const char *times)
{
    g_autoptr(GString) list = g_string_new(times);
    g_string_replace(list, "@", date, 0);
    return read_stamps(list->str, "CET-1CEST,M3.5.0,M10.5.0/3", DATE_ORDER_AUTO);
}

static void summer_time_is_followed(void **state G_GNUC_UNUSED)
{
    const char *autumn = "2024-10-27, ", *spring = "2024-03-31, ";
    struct reading reading = read_in_berlin(autumn, "@1:30;@2:00;@2:30;@2:00;@2:30;@3:00");
    assert_near(reading.first_s, 1729985400, 0);
    assert_string_equal(reading.times, "0-1800 1800-1800 3600-1800 5400-1800 7200-1800 9000-1800 ");
    assert_string_equal(read_in_berlin(autumn, "@0:10;@1:10;@2:10;@2:10;@3:10").times,
                        "0-3600 3600-3600 7200-3600 10800-3600 14400-3600 ");
    assert_string_equal(read_in_berlin(autumn, "@2:59:59;@2:59:59;@2:00:00").times, "0-1 0-1 1-1 ");
    assert_false(read_in_berlin(autumn, "@2:50;@2:00").report.is_hour_in_doubt);
    assert_true(read_in_berlin(autumn, "@2:50;@3:00").report.is_hour_in_doubt);

    assert_string_equal(read_in_berlin(spring, "@1:59:59;@3:00:00").times, "0-1 1-1 ");
    reading = read_in_berlin(spring, "@1:59:59;@2:00:00");
    assert_string_equal(reading.rows, ROW);
    assert_contains(reading.error.text,
                    "line 2: clocks in this time zone skipped 2024-03-31 02:00:00");
    assert_contains(read_stamps("2024-01-01, 0:00", "Europe/Berln", DATE_ORDER_AUTO).error.text,
                    "TZ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_same_row),
        cmocka_unit_test(cells_without_a_value_stay_in_place),
        cmocka_unit_test(levels_lie_where_the_logger_measured_them),
        cmocka_unit_test(hops_are_joined),
        cmocka_unit_test(a_cut_anywhere_invents_nothing),
        cmocka_unit_test(damaged_lines_are_skipped_and_named),
        cmocka_unit_test(dates_are_never_guessed),
        cmocka_unit_test(pauses_stay_gaps),
        cmocka_unit_test(summer_time_is_followed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
