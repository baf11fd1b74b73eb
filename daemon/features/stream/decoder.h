/* Reads a packed frame with both traces, as the encoder writes it, from a sender who is not
 * trusted. Any thread. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "base/frame.h"

/* Refuses a frame of any other bins than `bins` before it allocates. All numbers of the result are
 * finite and within what a receiver can give, but for an unknown gain or calibration. Its
 * generation is 0. The caller owns it. */
struct frame *decoder_read_traces(const uint8_t *bytes, size_t size, const struct bins *bins,
                                  uint32_t *sequence, struct error *err);
