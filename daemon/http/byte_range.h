/* The Range header, as far as players use it. Any thread. */
#pragma once

#include <stdint.h>

enum byte_range_kind {
    BYTE_RANGE_WHOLE, /* also for several ranges, and for what cannot be read, as RFC 9110 allows */
    BYTE_RANGE_PART,
    BYTE_RANGE_OUTSIDE,
};

struct byte_range {
    enum byte_range_kind kind;
    uint64_t first, count;
};

/* `header` may be NULL. */
struct byte_range byte_range_read(const char *header, uint64_t length);
