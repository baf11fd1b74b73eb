/* A failure, described where it happens and reported once: as a log line, reply or exit status. */
#pragma once

#include <stdbool.h>

enum error_code {
    ERROR_NONE,
    ERROR_USAGE,        /* a wrong command line: exit status 2 */
    ERROR_INVALID,      /* a bad value, file or message: HTTP 400 */
    ERROR_UNAUTHORIZED, /* HTTP 401 */
    ERROR_FORBIDDEN,    /* HTTP 403 */
    ERROR_NOT_FOUND,    /* HTTP 404 */
    ERROR_CONFLICT,     /* valid, but not in this state: HTTP 409 */
    ERROR_LIMIT,        /* past a stated limit: HTTP 429 */
    ERROR_DEVICE,       /* a radio or OpenCL device is absent or failed: HTTP 503 */
    ERROR_SYSTEM,       /* the operating system refused: HTTP 500 */
};

enum {
    ERROR_TEXT_BYTES = 512
};

struct error {
    enum error_code code;
    char text[ERROR_TEXT_BYTES]; /* one line of valid UTF-8 */
};

/* Fills err and returns false, so that `return error_set(...)` ends a bool function.
 * err->text may be one of the arguments, to put context in front of it. */
bool error_set(struct error *err, enum error_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
