/* The emitters that give no events: the steady signals of a tuning, from its frames, and all that
 * sweeps and logs show, from the history. A thread runs only while a history is being read. Loop
 * thread. */
#pragma once

#include "app/app.h"
#include "features/emitters/inventory.h"

struct from_history;

/* Borrows its arguments. The caller owns the result. */
struct from_history *from_history_open(const struct app *app, struct dispatcher *dispatcher,
                                       struct inventory *inventory);
/* Before the inventory's store closes: no sighting follows. */
void from_history_stop(struct from_history *part);
/* Once that store has closed. */
void from_history_close(struct from_history *part);
