#include "features/history/powerlog/cells.h"

#include <glib.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

enum {
    DATETIME_BYTES = 64, /* the date and the time, which hold no decimal comma before a separator */
    MAX_NUMBER_BYTES = 48,
    MAX_PLAIN_DIGITS = 18,
};

static char find_separator(const char *line)
{
    size_t size = strnlen(line, DATETIME_BYTES);
    if (memchr(line, ';', size))
        return ';';
    const char *tab = memchr(line, '\t', size);
    return tab && (tab == line || tab[-1] != ',') ? '\t' : ',';
}

struct cells cells_start(const char *line)
{
    /* The byte order marks of UTF-8 and UTF-16, on any line, since logs get joined. */
    line += strspn(line, "\xef\xbb\xbf\xfe\xff");
    return (struct cells){line, find_separator(line)};
}

static bool is_padding(char c)
{
    return c == ' ' || c == '\t' || c == '"';
}

struct cell cells_next(struct cells *cells)
{
    if (!cells->next)
        return (struct cell){"", 0};
    const char *start = cells->next, *end = start;
    for (bool is_quoted = false; *end && (is_quoted || *end != cells->separator); end++)
        is_quoted ^= *end == '"';
    cells->next = *end ? end + 1 : NULL;
    while (start < end && is_padding(*start))
        start++;
    while (end > start && is_padding(end[-1]))
        end--;
    return (struct cell){start, (size_t)(end - start)};
}

/* Of 1,234.5 and 1.234,5 it is the last mark; 1,234,567 has none. */
static const char *find_decimal_mark(struct cell cell)
{
    const char *last = NULL;
    bool is_repeated = false;
    for (const char *c = cell.text; c < cell.text + cell.size; c++) {
        if (*c == '.' || *c == ',') {
            is_repeated = last && *last == *c;
            last = c;
        }
    }
    return is_repeated ? NULL : last;
}

static bool has_at(struct cell cell, size_t index, const char *part)
{
    return cell.size - index >= strlen(part) && memcmp(cell.text + index, part, strlen(part)) == 0;
}

static bool opens_group_of_three(struct cell cell, size_t index)
{
    size_t digits = 0;
    while (index + digits < cell.size && g_ascii_isdigit(cell.text[index + digits]))
        digits++;
    return digits == 3;
}

/* The length of a thousands separator there, or 0. */
static size_t measure_grouping(struct cell cell, size_t index)
{
    static const char *const marks[] = {",", ".", " ", "'", "\u00a0", "\u202f"};
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if (has_at(cell, index, marks[i]) && opens_group_of_three(cell, index + strlen(marks[i])))
            return strlen(marks[i]);
    return 0;
}

/* Rewrites the cell in the syntax of strtod, in lower case. */
static void normalize_number(struct cell cell, char *out)
{
    static const char minus_sign[] = "\u2212";
    const char *decimal_mark = find_decimal_mark(cell);
    for (size_t i = 0, skip; i < cell.size; i += MAX(skip, 1)) {
        skip = 0;
        if (cell.text + i == decimal_mark) {
            *out++ = '.';
        } else if (g_ascii_isdigit(cell.text[i]) || cell.text[i] == '-') {
            *out++ = cell.text[i];
        } else if (has_at(cell, i, minus_sign)) {
            *out++ = '-';
            skip = strlen(minus_sign);
        } else if (!(skip = measure_grouping(cell, i))) {
            *out++ = g_ascii_tolower(cell.text[i]);
        }
    }
    *out = '\0';
}

/* Windows prints 1.#J and -nan(ind); a spreadsheet takes -inf for a formula, and saves its error.
 */
static bool is_missing_value(const char *text)
{
    static const char *const words[] = {"inf", "infinity", "na", "n/a", "null", "none", "\u221e"};
    text += strspn(text, "='+-");
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (g_str_equal(text, words[i]))
            return true;
    return text[0] == '#' || g_str_has_prefix(text, "1.#") || g_str_has_prefix(text, "nan");
}

enum cell_kind cell_number(struct cell cell, double *value)
{
    *value = NAN;
    if (cell.size == 0)
        return CELL_EMPTY;
    if (cell.size >= MAX_NUMBER_BYTES)
        return CELL_TEXT;
    char text[MAX_NUMBER_BYTES], *end;
    normalize_number(cell, text);
    double number = g_ascii_strtod(text, &end);
    if (end == text || *end || !isfinite(number) || strchr(text, 'x'))
        return is_missing_value(text) ? CELL_NO_VALUE : CELL_TEXT;
    *value = number;
    return CELL_NUMBER;
}

static const char *take_digits(const char *c, uint64_t *digits)
{
    for (; (unsigned)(*c - '0') < 10; c++)
        *digits = *digits * 10 + (unsigned)(*c - '0');
    return c;
}

/* Nearly all of a log is cells such as " -28.02". */
static bool take_plain_number(struct cells *cells, double *value)
{
    static const double powers_of_ten[MAX_PLAIN_DIGITS + 1] = {
        1,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
        1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
    const char *start = cells->next + (*cells->next == ' ');
    bool is_negative = *start == '-';
    start += is_negative;
    uint64_t digits = 0;
    const char *mark = take_digits(start, &digits);
    bool has_mark = *mark == '.' || (*mark == ',' && cells->separator != ',');
    const char *end = has_mark ? take_digits(mark + 1, &digits) : mark;
    if (mark == start || end - start > MAX_PLAIN_DIGITS || (*end && *end != cells->separator))
        return false;
    double size = (double)(int64_t)digits / powers_of_ten[end - mark - has_mark];
    *value = is_negative ? -size : size;
    cells->next = *end ? end + 1 : NULL;
    return true;
}

enum cell_kind cells_next_number(struct cells *cells, double *value)
{
    if (cells->next && take_plain_number(cells, value))
        return CELL_NUMBER;
    return cell_number(cells_next(cells), value);
}
