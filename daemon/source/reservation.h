/* Which source has first call on which device, so that two receivers never take turns at one.
 * Any thread. */
#pragma once

/* Puts `owner` in line for the devices called `key`, unless it is in a line already. */
void reservation_make(const void *owner, const char *key);
/* Accepts an owner that has none. */
void reservation_cancel(const void *owner);
/* How many others come before `owner` for the devices called `key`. */
unsigned reservation_rank(const void *owner, const char *key);
