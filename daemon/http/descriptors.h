/* How many clients the limit on open files admits. Private to this folder. */
#pragma once

#include <stddef.h>

enum {
    MAX_CONNECTIONS = 1024, /* that are not WebSockets */
    MIN_CONNECTIONS = 16,   /* that WebSockets and streamed replies must leave room for */
};

/* Raises the soft limit as far as needed and allowed, and warns if that is too little. Returns how
 * many descriptors clients may hold. */
size_t descriptors_reserve(size_t max_sockets);
/* For so many WebSockets and other connections. */
size_t descriptors_needed(size_t sockets, size_t connections);
