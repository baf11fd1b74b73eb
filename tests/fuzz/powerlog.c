/* A power log, from its bytes to its rows. */
#include "features/history/powerlog/powerlog.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "features/history/powerlog/assembler.h"
#include "fuzz.h"

/* Returns the number of its levels that have a value. */
static size_t check_row(const struct powerlog_row *row)
{
    const struct bins *bins = &row->bins;
    g_assert_true(row->end_s > -86400 && row->end_s < 1e10 && row->duration_s >= 1);
    g_assert_true(bins->count > 0 && bins->count <= ASSEMBLER_MAX_BINS + HOP_MAX_LEVELS);
    g_assert_true(bins->bin_hz > 0 && isfinite(bins->start_hz + bins->bin_hz * bins->count));
    size_t values = 0;
    for (uint32_t i = 0; i < bins->count; i++) {
        g_assert_false(fabsf(row->levels_db[i]) > 1000);
        values += !isnan(row->levels_db[i]);
    }
    return values;
}

void fuzz_powerlog(const struct input *input)
{
    g_setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", false);
    int fd = memfd_create("log", 0);
    g_assert_true(pwrite(fd, input->bytes, input->size, 0) == (ssize_t)input->size);
    struct error err = {0};
    struct powerlog *log = powerlog_open(fd, DATE_ORDER_AUTO, &err);
    if (succeeded(log, &err)) {
        size_t values = 0;
        for (struct powerlog_row row;
             succeeded(powerlog_next(log, &row, &err), &err) && row.levels_db;)
            values += check_row(&row);
        /* Each takes a digit and a separator. No compression begins with a digit. */
        g_assert_true(values <= input->size || !g_ascii_isdigit(input->text[0]));
        const struct powerlog_report *report = powerlog_report(log);
        succeeded(report->lines_skipped == 0, &report->first_skip);
    }
    powerlog_close(log);
    close(fd);
}
