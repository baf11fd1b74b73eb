/* What other features need of a receiver's emitters. The inventory itself, which any thread may
 * use, is in inventory.h. Loop thread. */
#pragma once

#include "app/feature.h"
#include "features/emitters/inventory.h"

extern const struct feature emitters_feature;

/* Borrowed. It is there from the feature's `open` to its `destroy`. */
struct inventory *emitters_inventory(const struct app *app, const struct dispatcher *dispatcher);

/* Borrows the notice. The emitter may have changed or gone since. */
typedef void emitters_listener(void *context, const struct emitter_notice *notice);

/* Has the listener called on the loop, in order, until the feature closes. */
void emitters_listen(const struct app *app, const struct dispatcher *dispatcher,
                     emitters_listener *listener, void *context);
