/* Starting threads. Any thread. */
#pragma once

#include <pthread.h>

#include "base/error.h"

/* `name`, of at most 15 bytes, shows in top and in a debugger. The caller joins the thread. */
bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *context), void *context,
                  struct error *err);
