/* One WebSocket, valid from on_open to on_close, and the messages sent on it. Loop thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct net_socket;

enum {
    NET_CLOSE_POLICY = 1008
};

/* Immutable and reference-counted, so that one buffer serves any number of sockets. */
struct net_message;

/* Both copy their argument. The caller owns one reference. */
struct net_message *net_message_binary(const void *bytes, size_t size);
struct net_message *net_message_text(const char *text);
/* Accepts NULL. */
void net_message_unref(struct net_message *message);

/* Sends the message unless the client is behind, and says whether it will arrive. */
bool net_socket_offer(struct net_socket *socket, struct net_message *message);
/* Sends the message after those before it. A client that lets too many of these wait is closed. */
void net_socket_send(struct net_socket *socket, struct net_message *message);
/* Closes with a WebSocket status code once what is queued has gone, or after a short time. */
void net_socket_close(struct net_socket *socket, uint16_t code, const char *reason);
