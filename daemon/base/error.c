#include "base/error.h"

#include <glib.h>
#include <stdarg.h>
#include <stdio.h>

bool error_set(struct error *err, enum error_code code, const char *format, ...)
{
    char text[ERROR_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    /* Messages quote users' text, and end up in JSON, terminals and logs. */
    for (const char *bad; !g_utf8_validate(text, -1, &bad);)
        text[bad - text] = '?';
    for (char *c = text; *c; c++)
        if (g_ascii_iscntrl(*c))
            *c = ' ';

    err->code = code;
    g_strlcpy(err->text, text, sizeof err->text);
    return false;
}
