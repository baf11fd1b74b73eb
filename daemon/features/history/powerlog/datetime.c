#include "features/history/powerlog/datetime.h"

#include <glib.h>
#include <math.h>
#include <string.h>

enum {
    DAY_S = 86400,
    FIRST_YEAR = 1970,
    LAST_YEAR = 2199,
    JULIAN_OF_1970 = 719163,
    SERIAL_OF_1970 = 25569, /* spreadsheets count days from 1899-12-30 */
    SERIAL_OF_2200 = 109575,
    MAX_PART_DIGITS = 9,
};

const char *const date_order_names[] = {"auto", "dmy", "mdy", "ymd", NULL};

/* A run of digits or of letters. */
struct part {
    struct cell cell;
    int number; /* -1 for letters */
};

struct date {
    int year, month, day;
};

struct datetime_cells datetime_next_cells(struct cells *cells)
{
    struct cell first = cells_next(cells);
    const char *start = memchr(first.text, ':', first.size);
    if (!start)
        return (struct datetime_cells){first, cells_next(cells)};
    while (start > first.text && g_ascii_isdigit(start[-1]))
        start--;
    size_t offset = (size_t)(start - first.text);
    return (struct datetime_cells){{first.text, offset ? offset - 1 : 0},
                                   {start, first.size - offset}};
}

/* Returns how many there are, or more than `max_parts` if they are too many or too long. */
static size_t split(struct cell cell, struct part *parts, size_t max_parts)
{
    size_t count = 0;
    for (const char *c = cell.text, *end = c + cell.size; c < end;) {
        if (!g_ascii_isalnum(*c)) {
            c++;
            continue;
        }
        const char *start = c;
        int number = g_ascii_isdigit(*c) ? 0 : -1;
        for (; c < end && (number < 0 ? g_ascii_isalpha(*c) : g_ascii_isdigit(*c)); c++) {
            if (c - start == MAX_PART_DIGITS)
                return max_parts + 1;
            number = number < 0 ? number : number * 10 + (*c - '0');
        }
        if (count == max_parts)
            return max_parts + 1;
        parts[count++] = (struct part){{start, (size_t)(c - start)}, number};
    }
    return count;
}

static bool is_prefix_of(const char *word, struct cell cell)
{
    return g_ascii_strncasecmp(word, cell.text, cell.size) == 0;
}

static int month_of(struct part part)
{
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    for (int i = 0; part.number < 0 && part.cell.size >= 3 && i < 12; i++)
        if (is_prefix_of(names[i], part.cell))
            return i + 1;
    return part.number;
}

static int year_of(struct part part)
{
    if (part.number < 0 || part.cell.size != 2)
        return part.number;
    return part.number + (part.number < FIRST_YEAR % 100 ? 2000 : 1900);
}

static struct date arrange(const struct part parts[3], enum date_order order)
{
    if (order == DATE_ORDER_YMD)
        return (struct date){year_of(parts[0]), month_of(parts[1]), parts[2].number};
    bool is_day_first = order == DATE_ORDER_DMY;
    return (struct date){year_of(parts[2]), month_of(parts[is_day_first]),
                         parts[!is_day_first].number};
}

/* Returns DATE_ORDER_AUTO if the date is ambiguous. */
static enum date_order detect_order(const struct part parts[3], enum date_order *known)
{
    if (parts[0].cell.size == 4 && parts[0].number >= 0)
        return DATE_ORDER_YMD;
    if (parts[0].number < 0)
        return DATE_ORDER_MDY;
    if (*known != DATE_ORDER_AUTO && (parts[1].number >= 0 || *known != DATE_ORDER_MDY))
        return *known;
    char mark = parts[0].cell.text[parts[0].cell.size];
    if (parts[1].number < 0 || mark == '.')
        return DATE_ORDER_DMY;
    if (mark == '-' && parts[2].cell.size == 2) /* 18-11-19 may begin with the year */
        return DATE_ORDER_AUTO;
    if (parts[0].number == parts[1].number || MIN(parts[0].number, parts[1].number) > 12)
        return DATE_ORDER_DMY;
    if (MAX(parts[0].number, parts[1].number) > 12)
        *known = parts[0].number > 12 ? DATE_ORDER_DMY : DATE_ORDER_MDY;
    return *known;
}

/* NAN if there is no such day. */
static double days_since_1970(struct date date)
{
    if (date.year < FIRST_YEAR || date.year > LAST_YEAR || date.month < 1 || date.month > 12 ||
        date.day < 1 || date.day > g_date_get_days_in_month(date.month, date.year))
        return NAN;
    GDate day;
    g_date_clear(&day, 1);
    g_date_set_dmy(&day, date.day, date.month, date.year);
    return g_date_get_julian(&day) - JULIAN_OF_1970;
}

static double days_of_serial(struct cell cell)
{
    double serial;
    cell_number(cell, &serial);
    return serial >= SERIAL_OF_1970 && serial < SERIAL_OF_2200 ? floor(serial) - SERIAL_OF_1970
                                                               : NAN;
}

static bool read_date(struct cell cell, enum date_order *known, double *days, struct error *err)
{
    struct part parts[3];
    if (split(cell, parts, 3) == 3 && (parts[0].number >= 0 || parts[1].number >= 0) &&
        parts[2].number >= 0) {
        enum date_order order = detect_order(parts, known);
        if (order == DATE_ORDER_AUTO)
            return error_set(err, ERROR_CONFLICT,
                             "the date %.*s can be read in more than one way; choose with "
                             "--date-order dmy, mdy or ymd",
                             CELL_EXCERPT(cell));
        *days = days_since_1970(arrange(parts, order));
    } else {
        *days = days_of_serial(cell);
    }
    return !isnan(*days) ||
           error_set(err, ERROR_INVALID, "\"%.*s\" is not a date", CELL_EXCERPT(cell));
}

/* This and the next return NAN for anything but a time of day. */
static double seconds_of_clock(struct cell cell)
{
    struct part parts[5];
    size_t count = split(cell, parts, 5);
    if (count < 2 || count > 5 || memchr(cell.text, '+', cell.size) ||
        memchr(cell.text, '-', cell.size))
        return NAN;
    int hour = parts[0].number;
    struct cell last = parts[count - 1].cell;
    if (last.size == 2 && (is_prefix_of("am", last) || is_prefix_of("pm", last)) && hour >= 1 &&
        hour <= 12) {
        hour = hour % 12 + (is_prefix_of("pm", last) ? 12 : 0);
        count--;
    }
    int minute = parts[1].number, second = count > 2 ? parts[2].number : 0;
    double fraction = count > 3 ? parts[3].number / pow(10, (double)parts[3].cell.size) : 0;
    bool is_valid = count < 5 && hour >= 0 && hour < 24 && minute >= 0 && minute < 60 &&
                    second >= 0 && second <= 60 && fraction >= 0;
    return is_valid ? hour * 3600 + minute * 60 + second + fraction : NAN;
}

static double seconds_of_day_fraction(struct cell cell)
{
    double fraction;
    cell_number(cell, &fraction);
    return fraction >= 0 && fraction < 1 ? round(fraction * DAY_S) : NAN;
}

bool datetime_parse(struct datetime_cells datetime, enum date_order *order, double *wall_s,
                    struct error *err)
{
    bool is_clock = memchr(datetime.time.text, ':', datetime.time.size);
    double days = 0,
           seconds = (is_clock ? seconds_of_clock : seconds_of_day_fraction)(datetime.time);
    if (isnan(seconds))
        return error_set(err, ERROR_INVALID, "\"%.*s\" is not a time of day",
                         CELL_EXCERPT(datetime.time));
    if (!read_date(datetime.date, order, &days, err))
        return false;
    *wall_s = days * DAY_S + seconds;
    return true;
}
