/* A reply that its handler gives a piece at a time: a live stream, or a download too large to hold.
 * The request stays valid until http_stream_end is called or on_abandon returns. Loop thread. */
#pragma once

#include <stdint.h>

#include "http/request.h"

struct http_pieces {
    uint64_t length_bytes; /* of the whole body; 0 if it is not known */
    /* All that was given has gone to the kernel, which has room for more. Comes once after the
     * head, and once after each piece or run of pieces. May be NULL. */
    void (*on_room)(void *context);
    /* The client has left or has read nothing for a minute, or the server is stopping. */
    void (*on_abandon)(void *context);
    void *context;
};

/* Whether one more long reply would leave connections for other requests. */
bool http_has_room_for_pieces(const struct http_request *request);

/* Sends the head of a reply that has no `body`. Returns false if that was all, as for HEAD: the
 * request is then answered, and no callback comes. */
bool http_stream_begin(struct http_request *request, const struct http_reply *reply,
                       const struct http_pieces *pieces);
/* Copies the piece, whole or not at all: returns false if the client is too far behind. The first
 * piece, and the first after on_room, is always taken. */
bool http_stream_offer(struct http_request *request, const void *bytes, size_t size);
/* Closes once what was taken has gone. Short of `length_bytes`, the client sees a failure. */
void http_stream_end(struct http_request *request);
