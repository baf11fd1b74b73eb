/* Preloaded into the daemon, this makes faults happen while files of certain names are in the
 * folder $FAULTS_DIR. */
#include <CL/cl.h>
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

enum {
    SLEW_S = 20
};

/* With `consume`, the fault happens once. */
static bool is_on(const char *fault, bool consume)
{
    const char *folder = getenv("FAULTS_DIR");
    if (!folder)
        return false;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, fault);
    return (consume ? unlink(path) : access(path, F_OK)) == 0;
}

/* ISO C has no cast from an object pointer to a function pointer. */
#define FIND_REAL(function)                                                                        \
    __typeof__(function) *real = NULL;                                                             \
    void *address = dlsym(RTLD_NEXT, #function);                                                   \
    memcpy(&real, &address, sizeof real)

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *global, const size_t *local,
                              cl_uint waits, const cl_event *wait_list, cl_event *event)
{
    while (is_on("opencl-hangs", false))
        usleep(10000);
    if (is_on("opencl-fails", false) || is_on("opencl-fails-once", true))
        return CL_OUT_OF_RESOURCES;
    FIND_REAL(clEnqueueNDRangeKernel);
    return real(queue, kernel, dimensions, offset, global, local, waits, wait_list, event);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
cl_int clBuildProgram(cl_program program, cl_uint device_count, const cl_device_id *devices,
                      const char *options, void(CL_CALLBACK *notify)(cl_program, void *),
                      void *context)
{
    if (is_on("build-fails", false) || is_on("build-fails-once", true))
        return CL_BUILD_PROGRAM_FAILURE;
    FIND_REAL(clBuildProgram);
    return real(program, device_count, devices, options, notify, context);
}

/* The event loop is the main thread, and libuv waits in either of the next two functions. */
static void stall_loop(void)
{
    while (gettid() == getpid() && is_on("loop-stalls", false))
        usleep(10000);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int epoll_pwait(int descriptor, struct epoll_event *events, int count, int timeout_ms,
                const sigset_t *signals)
{
    stall_loop();
    FIND_REAL(epoll_pwait);
    return real(descriptor, events, count, timeout_ms, signals);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int epoll_wait(int descriptor, struct epoll_event *events, int count, int timeout_ms)
{
    return epoll_pwait(descriptor, events, count, timeout_ms, NULL);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    FIND_REAL(clock_gettime);
    int result = real(clock, time);
    if (clock == CLOCK_MONOTONIC && is_on("clock-slewed", false))
        time->tv_sec += SLEW_S;
    if (clock == CLOCK_REALTIME && is_on("clock-a-day-back", false))
        time->tv_sec -= 86400;
    return result;
}

/* SQLite writes through this. KILL_AT_WRITE says before which call the process dies. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t pwrite64(int descriptor, const void *bytes, size_t count, off64_t offset)
{
    static _Atomic long writes;
    const char *fatal = getenv("KILL_AT_WRITE");
    if (fatal && ++writes == strtol(fatal, NULL, 10))
        raise(SIGKILL);
    FIND_REAL(pwrite64);
    return real(descriptor, bytes, count, offset);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int pthread_cond_clockwait(pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *deadline)
{
    struct timespec true_deadline = *deadline;
    if (clock == CLOCK_MONOTONIC && is_on("clock-slewed", false))
        true_deadline.tv_sec -= SLEW_S;
    FIND_REAL(pthread_cond_clockwait);
    return real(cond, mutex, clock, &true_deadline);
}
