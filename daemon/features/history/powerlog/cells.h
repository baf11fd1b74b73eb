/* The cells of one line, as a logger or a spreadsheet in any country writes them: parted by commas,
 * semicolons or tabs, perhaps quoted, with a decimal point or comma and any thousands separators.
 * Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Borrows from the line. Without its quotes and the spaces around it. */
struct cell {
    const char *text;
    size_t size;
};

struct cells {
    const char *next; /* NULL after the last */
    char separator;
};

enum cell_kind {
    CELL_NUMBER,
    CELL_NO_VALUE, /* nan, -inf, #NAME? and their like */
    CELL_EMPTY,
    CELL_TEXT,
};

struct cells cells_start(const char *line);
/* Past the last cell, they are empty. */
struct cell cells_next(struct cells *cells);
/* The same as cells_next and cell_number, but quick. */
enum cell_kind cells_next_number(struct cells *cells, double *value);

/* *value is NAN unless the cell is a number. */
enum cell_kind cell_number(struct cell cell, double *value);

/* For "%.*s" in a message. */
#define CELL_EXCERPT(cell) (int)((cell).size < 40 ? (cell).size : 40), (cell).text
