/* Turns the receiver's samples into one client's channel, as cu8. One thread at a time.
 *
 * The gain is 1, unless the client has asked for automatic gain. rtl_433 does so by default, and
 * then counts on strong samples. */
#pragma once

#include "dsp/channel_cut.h"
#include "features/rtl_tcp/wish.h"
#include "receiver/ring.h"

struct client_channel;

/* Borrows `opencl`. The caller owns the result. */
struct client_channel *client_channel_create(const struct opencl_context *opencl);
/* Accepts NULL. */
void client_channel_destroy(struct client_channel *channel);

/* Appends to `bytes`. The first call blocks while it builds kernels. A span without samples ends
 * the input, and brings out what the filters still hold. */
bool client_channel_run(struct client_channel *channel, const struct wish *wish,
                        const struct ring_span *span, const void *samples, GByteArray *bytes,
                        struct error *err);
