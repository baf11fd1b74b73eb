/* What commands share to write their results. Main thread. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* Writes to stdout at once. A full disk or a closed pipe is an error. */
bool output_write(const void *bytes, size_t count, struct error *err);
/* Sends what printf has gathered, and fails if any of it was lost. */
bool output_flush(struct error *err);
