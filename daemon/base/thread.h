/* Starting threads. Any thread. */
#pragma once

#include <pthread.h>

#include "base/error.h"

/* `name`, of at most 15 bytes, shows in top and in a debugger. The caller joins the thread. */
bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *context), void *context,
                  struct error *err);

/* Runs `work` at a low priority, so that it gives way to the threads which must keep up with the
 * radio, and waits for it. The caller's own priority stays as it is. */
void thread_run_low_priority(void (*work)(void *context), void *context);
