#include "http/byte_range.h"

#include <glib.h>
#include <stdbool.h>

static bool read_number(const char *text, uint64_t *value)
{
    guint64 number = 0;
    bool ok = g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, &number, NULL);
    *value = number;
    return ok;
}

struct byte_range byte_range_read(const char *header, uint64_t length)
{
    static const char unit[] = "bytes=";
    const struct byte_range whole = {BYTE_RANGE_WHOLE, 0, length};
    if (!header || g_ascii_strncasecmp(header, unit, strlen(unit)) != 0)
        return whole;
    g_auto(GStrv) ends = g_strsplit(header + strlen(unit), "-", 2);
    uint64_t first = 0, last = UINT64_MAX;
    if (g_strv_length(ends) != 2 || (*ends[0] && !read_number(ends[0], &first)) ||
        ((*ends[1] || !*ends[0]) && !read_number(ends[1], &last)) || last < first)
        return whole;
    /* Without a start, the number counts back from the end. */
    if (!*ends[0]) {
        first = length - MIN(last, length);
        last = UINT64_MAX;
    }
    if (first >= length)
        return (struct byte_range){BYTE_RANGE_OUTSIDE, 0, 0};
    return (struct byte_range){BYTE_RANGE_PART, first, MIN(last, length - 1) - first + 1};
}
