/* A group fixture that puts an OpenCL context into each test's state. */
#pragma once

#include <glib.h>

#include "dsp/opencl_context.h"
#include "support/unit.h"

/* Untested, since that would compile kernels that these tests do not use. */
static inline int open_device(void **state)
{
    struct error err;
    size_t count = 0;
    g_autofree struct opencl_device *devices = opencl_devices(&count, &err);
    *state = devices ? opencl_open_untested(&devices[0], &err) : NULL;
    if (!*state)
        print_error("%s\n", err.text);
    return *state ? 0 : -1;
}

static inline int close_device(void **state)
{
    opencl_close(*state);
    return 0;
}
