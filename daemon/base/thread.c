#include "base/thread.h"

#include <glib.h>

bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *context), void *context,
                  struct error *err)
{
    int failure = pthread_create(thread, NULL, run, context);
    if (failure)
        return error_set(err, ERROR_SYSTEM, "cannot start a thread: %s", g_strerror(failure));
    pthread_setname_np(*thread, name);
    return true;
}
