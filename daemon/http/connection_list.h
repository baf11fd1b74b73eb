/* Admits connections within the limits, and ends them together. Private to this folder. Loop
 * thread. */
#pragma once

#include "http/connection.h"

enum {
    MAX_CONNECTIONS = 1024, /* that are not WebSockets */
    MIN_CONNECTIONS = 16,   /* that WebSockets and streamed replies must leave room for */
};

/* For so many WebSockets and other connections. */
static inline size_t descriptors_needed(size_t sockets, size_t connections)
{
    return sockets + 2 * connections;
}

/* Whether that many more WebSockets, and that many streamed replies, leave room for requests. */
bool connection_list_leaves_room(const struct connection_list *list, size_t more_sockets,
                                 size_t streams);
bool connection_list_is_full(const struct connection_list *list);
/* Takes the descriptor. In a full list it takes the place of the oldest connection that has asked
 * for nothing, or else is refused. */
void connection_list_add(struct connection_list *list, int fd, const char *peer);
/* As http_server_revoke. */
void connection_list_revoke(struct connection_list *list, bool ends_all, const char *reason);
/* Answers the requests that wait with 503, and closes every connection. */
void connection_list_close(struct connection_list *list);
