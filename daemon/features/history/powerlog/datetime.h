/* A line's date and time, as a logger writes them or a spreadsheet rewrites them: 2018-11-18,
 * 2018/11/18, 18.11.2018, 11/18/18, 18 Nov 2018, 1:05:00 PM, both in one cell, or a spreadsheet's
 * serial numbers. Years run from 1970 to 2199. Any thread. */
#pragma once

#include "base/error.h"
#include "features/history/powerlog/cells.h"

enum date_order {
    DATE_ORDER_AUTO,
    DATE_ORDER_DMY,
    DATE_ORDER_MDY,
    DATE_ORDER_YMD,
};

/* Names by value, NULL-terminated. */
extern const char *const date_order_names[];

struct datetime_cells {
    struct cell date, time;
};

/* From two cells, or from one that holds both. */
struct datetime_cells datetime_next_cells(struct cells *cells);

/* Gives the local time as seconds since 1970, with no zone applied. An automatic *order is settled
 * by the first date that can be read only one way; until then, one that can be read two ways is
 * ERROR_CONFLICT. */
bool datetime_parse(struct datetime_cells datetime, enum date_order *order, double *wall_s,
                    struct error *err);
