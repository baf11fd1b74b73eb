#include "base/humble.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    NICENESS = 10
};

struct errand {
    void (*work)(void *context);
    void *context;
};

static void *run_errand(void *context)
{
    const struct errand *errand = context;
    setpriority(PRIO_PROCESS, (id_t)gettid(), NICENESS);
    errand->work(errand->context);
    return NULL;
}

/* On a thread of its own, because a thread cannot regain its priority. */
void humble_run(void (*work)(void *context), void *context)
{
    struct errand errand = {work, context};
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_errand, &errand) == 0)
        pthread_join(thread, NULL);
    else
        work(context);
}
