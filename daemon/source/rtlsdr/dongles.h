/* The RTL-SDR dongles on this machine. Any thread. */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct dongle {
    char serial[256];     /* "" if it cannot be read */
    char name[128];       /* "RTL2838UHIDIR (R820T)", without the tuner if not opened */
    struct error problem; /* why it cannot be opened, and what to do; zeroed if it can */
};

/* Opens each dongle for a moment, so it blocks. The caller frees the array with g_free. */
struct dongle *dongles_list(size_t *count);

/* The source for a dongle as librtlsdr's tools name one: by serial, by index, or by the start or
 * end of a serial. The caller frees it with g_free. An error lists what is plugged in. */
char *dongles_find_source(const char *text, struct error *err);
