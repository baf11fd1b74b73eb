#include "settings/nearest.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

enum {
    COMPARED_BYTES = 48,
    EDIT_COST = 8,
};

/* Letter case and word separators make no difference. */
static void simplify(const char *name, char simple[COMPARED_BYTES + 1])
{
    size_t length = 0;
    for (; *name && length < COMPARED_BYTES; name++)
        if (g_ascii_isalnum(*name))
            simple[length++] = g_ascii_tolower(*name);
    simple[length] = '\0';
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t length = strlen(b);
    size_t row[COMPARED_BYTES + 1] = {0};
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (*a != b[j - 1]);
            size_t added_or_dropped = MIN(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = MIN(replaced, added_or_dropped);
        }
    }
    return row[length];
}

void nearest_offer(struct nearest *nearest, const char *spelling, const char *name)
{
    char typed[COMPARED_BYTES + 1];
    char real[COMPARED_BYTES + 1];
    simplify(nearest->typed, typed);
    simplify(spelling, real);

    /* "freq" is nearer to "frequency" than to "fps", although it takes more edits. */
    size_t shorter = MIN(strlen(typed), strlen(real)), edits = edit_distance(typed, real);
    bool is_part = shorter >= 3 && (strstr(real, typed) || strstr(typed, real));
    if (!is_part && edits > (shorter + 2) / 3)
        return;
    size_t cost = edits * (is_part ? 1 : EDIT_COST);
    if (!nearest->name || cost < nearest->cost) {
        nearest->name = name;
        nearest->cost = cost;
    }
}
