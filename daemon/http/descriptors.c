#include "http/descriptors.h"

#include <glib.h>
#include <sys/resource.h>

#include "base/log.h"

enum {
    OTHER_DESCRIPTORS = 64 /* for radios, files and OpenCL */
};

size_t descriptors_needed(size_t sockets, size_t connections)
{
    return sockets + 2 * connections;
}

size_t descriptors_reserve(size_t max_sockets)
{
    rlim_t wanted = (rlim_t)descriptors_needed(max_sockets, MAX_CONNECTIONS) + OTHER_DESCRIPTORS;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    struct rlimit raised = {MIN(wanted, limit.rlim_max), limit.rlim_max};
    if (limit.rlim_cur < raised.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0)
        limit = raised;
    size_t total = (size_t)MIN(wanted, limit.rlim_cur);
    size_t for_clients = total - MIN(OTHER_DESCRIPTORS, total / 2);
    size_t for_sockets = for_clients - MIN(descriptors_needed(0, MIN_CONNECTIONS), for_clients);
    if (for_sockets < max_sockets)
        log_warning("the limit of %zu open files admits %zu viewers, not %zu; raise it with "
                    "ulimit -n or LimitNOFILE",
                    total, for_sockets, max_sockets);
    return for_clients;
}
