/* One client of the stream: reads its messages, and keeps it subscribed to the right broadcasts.
 * Loop thread. */
#pragma once

#include "app/app.h"
#include "features/stream/broadcast.h"

struct viewer;

/* Starts on the default view. Borrows its arguments; the caller owns the result. */
struct viewer *viewer_create(const struct app *app, struct websocket *socket, bool is_owner,
                             struct dispatcher *dispatcher, struct broadcasts *broadcasts);
void viewer_destroy(struct viewer *viewer);

/* After the first messages: spares it the wait for a slow sweep. */
void viewer_send_last_sweep(struct viewer *viewer);
void viewer_receive(struct viewer *viewer, const char *bytes, size_t size, bool is_text);
/* If it uses that stream, which is not the main one: sends an error, and does without. */
void viewer_leave_failed_stream(struct viewer *viewer, enum fft_stream stream);
/* After a change of settings: finds the view's FFT stream again, or returns to the full span. */
void viewer_follow_settings(struct viewer *viewer);
