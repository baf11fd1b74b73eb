/* A first look at a request's line and headers. libwebsockets hangs up on what it cannot parse, or
 * answers in HTML; this finds those requests first, so that they get a proper error. It reads no
 * header's meaning. Private to this folder. */
#pragma once

#include <stddef.h>

enum {
    HEAD_MAX_BYTES = 32768,
    HEAD_MAX_FIELDS = 80, /* headers and query parameters together */
};

struct refusal {
    int status; /* 0 for none */
    const char *code, *message;
};

struct head_verdict {
    size_t size; /* with the blank line; 0 while that has not come */
    struct refusal refusal;
};

/* Judges the bytes that have arrived so far. */
struct head_verdict head_screen(const char *bytes, size_t size);
