/* New, silent, back and passing. Under the inventory's lock.
 *
 * Only time counts in which an emitter would have been heard: its frequency was watched, at the
 * gain and threshold of its last sighting or with enough signal to spare for the difference. A
 * continuous one must also have been heard at that tuning. An emitter is new if its band had
 * `learning_s` of such time before its first transmission. */
#pragma once

#include "features/emitters/catalog.h"

/* Whether the burst's sender would be new, if this were its first. */
bool presence_is_unexpected(const struct inventory *inventory, const struct burst *burst);
/* The margin of the latest watch of that kind. */
double presence_margin_db(const struct inventory *inventory, enum watch_kind kind);
/* Lists a candidate, and announces it if it is unexpected. */
void presence_list(struct inventory *inventory, struct emitter *emitter, bool is_unexpected);
/* After each transmission. Only a live one ends a silence. */
void presence_hear(struct inventory *inventory, struct emitter *emitter, double time_s,
                   bool is_live);
void presence_watch(struct inventory *inventory, const struct watch *watch);
/* The watched time after which it is silent; NAN for never. */
double presence_timeout_s(const struct inventory *inventory, const struct emitter *emitter);
/* Whether it has been heard only briefly, and several like it have come and gone. */
bool presence_is_in_crowd(const struct inventory *inventory, const struct emitter *emitter);
