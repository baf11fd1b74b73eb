/* The inventory's side of the event pipeline, and of its owner. Any thread. */
#pragma once

#include "features/emitters/inventory.h"
#include "features/events/event_hooks.h"

struct inventory_counts {
    unsigned listed, new, silent, passing;
    uint64_t forgotten;       /* for want of room */
    uint64_t dropped_notices; /* because nobody took them */
};

/* Borrows the inventory. */
struct event_labeller inventory_labeller(struct inventory *inventory);
/* `margin_db` is the detector's. */
void inventory_configure(struct inventory *inventory, double learning_s, double margin_db);
/* Learns from the transmissions that more bursts might have followed. */
void inventory_flush(struct inventory *inventory);
/* For once a second: flushes when the pipeline has given nothing for two calls. */
void inventory_flush_if_idle(struct inventory *inventory);
/* The clock has been set, so each emitter is due that much later. */
void inventory_shift_clock(struct inventory *inventory, double step_s);
struct inventory_counts inventory_get_counts(struct inventory *inventory);

/* Notices are kept only while there is a `wake`, which must not call the inventory. */
void inventory_set_waker(struct inventory *inventory, void (*wake)(void *context), void *context);
bool inventory_take_notice(struct inventory *inventory, struct emitter_notice *notice);
