/* Turns libwebsockets' callbacks into a whole request, or a WebSocket. Private to this folder. Loop
 * thread. */
#pragma once

#include "http/connection.h"

/* A callback of libwebsockets, whose opaque user data is the connection. Returns false to have it
 * hang up. */
bool request_reader_on_event(struct connection *connection, struct lws *wsi,
                             enum lws_callback_reasons reason, void *session, void *in,
                             size_t size);
