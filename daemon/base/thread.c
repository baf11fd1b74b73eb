#include "base/thread.h"

#include <glib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    NICENESS = 10
};

struct errand {
    void (*work)(void *context);
    void *context;
};

bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *context), void *context,
                  struct error *err)
{
    int failure = pthread_create(thread, NULL, run, context);
    if (failure)
        return error_set(err, ERROR_SYSTEM, "cannot start a thread: %s", g_strerror(failure));
    pthread_setname_np(*thread, name);
    return true;
}

static void *run_errand(void *context)
{
    const struct errand *errand = context;
    setpriority(PRIO_PROCESS, (id_t)gettid(), NICENESS);
    errand->work(errand->context);
    return NULL;
}

/* On a thread of its own, because a thread cannot regain its priority. */
void thread_run_low_priority(void (*work)(void *context), void *context)
{
    struct errand errand = {work, context};
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_errand, &errand) == 0)
        pthread_join(thread, NULL);
    else
        work(context);
}
