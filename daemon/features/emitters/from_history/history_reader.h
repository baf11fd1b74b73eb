/* Gives the inventory what the sweeps and logs in a history show, which have no events. One thread
 * at a time; every call but create and destroy may block on the disk.
 *
 * It remembers which period of each set of bins it has read, in emitters-read.json, whose version
 * is 1. That file is saved later than the inventory is, since reading again doubles nothing. It
 * also has the gaps in logs, which a later import may fill. Those must be read only once, so then
 * it is saved at once. */
#pragma once

#include "features/emitters/inventory.h"
#include "features/history/store/scan.h"

struct history_reader;

/* Borrows both. The caller owns the result. */
struct history_reader *history_reader_create(struct inventory *inventory, const char *folder);
/* Accepts NULL. */
void history_reader_destroy(struct history_reader *reader);

/* Reads what is new. `is_sweeping` says that the rows just before `now_s` are live, and may raise
 * alerts. Returns whether there was anything. */
bool history_reader_run(struct history_reader *reader, const struct history_source *source,
                        bool is_sweeping, double now_s);
/* Once the inventory has had time to reach the disk. */
void history_reader_save(struct history_reader *reader);
