/* A browser cannot put the token in a socket's headers, and a URL ends up in logs. So the token
 * buys a ticket, which opens one socket, sound or download within seconds. Loop thread. */
#pragma once

#include <stdbool.h>

struct tickets;

/* The caller owns the result. */
struct tickets *tickets_create(void);
void tickets_destroy(struct tickets *tickets);

/* Uses the ticket up. Accepts NULL. */
bool tickets_redeem(struct tickets *tickets, const char *key);
