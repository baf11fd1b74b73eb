#include "features/decoders/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    INHERITED_COUNT = 4, /* stdin, stdout, stderr and the config */
    MAX_DATA_BYTES = 512 << 20,
    MAX_CPU_S = 600,
    MAX_OUTPUT_BYTES = 1 << 20, /* for each job, stderr included */
    PIPE_BYTES = 256 << 10,
    REASON_BYTES = 200,
    EXEC_FAILED_STATUS = 127,
};

/* ---- Starting and ending ---- */

struct launch {
    const char *path;
    char *const *arguments, *const *environment;
    int inherited[INHERITED_COUNT];
    sigset_t blocked;
    pid_t parent;
    volatile int failure; /* the child's errno */
};

/* Runs in the daemon's memory until the exec, so it makes only system calls. */
static _Noreturn void become_program(struct launch *launch)
{
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    bool ok = setsid() >= 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
              getppid() == launch->parent && chdir("/") == 0;

    /* In two steps, since one may have a number that another is to get. */
    int copies[INHERITED_COUNT];
    for (int i = 0; i < INHERITED_COUNT; i++)
        copies[i] = fcntl(launch->inherited[i], F_DUPFD, INHERITED_COUNT);
    for (int i = 0; i < INHERITED_COUNT; i++)
        ok = ok && (launch->inherited[i] < 0 || dup2(copies[i], i) == i);
    closefrom(INHERITED_COUNT - (launch->inherited[INHERITED_COUNT - 1] < 0));

    /* These fail only where the limit is lower already. */
    setrlimit(RLIMIT_DATA, &(struct rlimit){MAX_DATA_BYTES, MAX_DATA_BYTES});
    setrlimit(RLIMIT_CPU, &(struct rlimit){MAX_CPU_S, MAX_CPU_S});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sigprocmask(SIG_SETMASK, &launch->blocked, NULL);
    if (ok)
        execve(launch->path, launch->arguments, launch->environment);
    launch->failure = errno;
    _exit(EXEC_FAILED_STATUS);
}

/* A fork would make every page of the rings fault once more, and posix_spawn can set neither limits
 * nor a signal for our death. */
static pid_t spawn(struct launch *launch)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (pid == 0)
        become_program(launch); /* NOLINT(clang-analyzer-unix.Vfork) */
    if (pid < 0)
        launch->failure = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pid;
}

static void close_once(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

static bool open_pipe(int *ours, int *theirs, bool is_ours_written)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    *ours = ends[is_ours_written];
    *theirs = ends[!is_ours_written];
    if (is_ours_written)
        fcntl(*ours, F_SETPIPE_SZ, PIPE_BYTES); /* for fewer task switches, if allowed */
    return fcntl(*ours, F_SETFL, O_NONBLOCK) == 0;
}

static bool open_config(const char *text, int *descriptor)
{
    *descriptor = memfd_create("config", MFD_CLOEXEC);
    return write(*descriptor, text, strlen(text)) == (ssize_t)strlen(text);
}

static char *find_program(const char *program, struct error *err)
{
    g_autofree char *path = g_find_program_in_path(program);
    if (!path)
        error_set(err, ERROR_NOT_FOUND, "%.200s is not installed, or may not be run", program);
    return path ? g_canonicalize_filename(path, NULL) : NULL;
}

bool child_check_program(const char *program, struct error *err)
{
    g_autofree char *path = find_program(program, err);
    return path != NULL;
}

static bool start(struct child *child, const struct child_job *job, struct error *err)
{
    g_autofree char *path = find_program(job->arguments[0], err);
    if (!path)
        return false;
    const char *folders = g_getenv("PATH");
    g_autofree char *search = g_strconcat("PATH=", folders ? folders : "/usr/bin:/bin", NULL);
    struct launch launch = {path, (char *const *)job->arguments,
                            (char *[]){search, "LANG=C.UTF-8", NULL}, .inherited = {-1, -1, -1, -1},
                            .parent = getpid()};
    /* rtl_433 22.11 dies of its own watchdog's alarm after 3 s without input. */
    sigemptyset(&launch.blocked);
    if (job->keeps_process)
        sigaddset(&launch.blocked, SIGALRM);
    *child = (struct child){.input = -1, .output = -1, .errors = -1};
    if (open_pipe(&child->input, &launch.inherited[0], true) &&
        open_pipe(&child->output, &launch.inherited[1], false) &&
        open_pipe(&child->errors, &launch.inherited[2], false) &&
        (!job->config || open_config(job->config, &launch.inherited[3])))
        child->pid = spawn(&launch);
    else {
        launch.failure = errno;
        child->pid = -1;
    }
    for (int i = 0; i < INHERITED_COUNT; i++)
        close_once(&launch.inherited[i]);
    return !launch.failure ||
           error_set(err, ERROR_SYSTEM, "cannot run %s: %s", path, g_strerror(launch.failure));
}

void child_end(struct child *child)
{
    if (child->pid == 0)
        return;
    /* Until it is reaped, nobody else can get its number. */
    if (child->pid > 0) {
        kill(-child->pid, SIGKILL);
        kill(child->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
    }
    close_once(&child->input);
    close_once(&child->output);
    close_once(&child->errors);
    *child = (struct child){0};
}

/* Leaves it to be reaped. */
static bool has_exited(const struct child *child, siginfo_t *exit)
{
    *exit = (siginfo_t){0};
    return waitid(P_PID, (id_t)child->pid, exit, WEXITED | WNOHANG | WNOWAIT) != 0 || exit->si_pid;
}

/* ---- One job ---- */

struct exchange {
    struct child *child;
    const struct child_job *job;
    size_t written, printed;
    GString *line, *error_tail;
    bool has_last_line;
};

static void write_input(struct exchange *exchange)
{
    const GByteArray *input = exchange->job->input;
    int *descriptor = &exchange->child->input;
    if (*descriptor < 0 || exchange->written == input->len)
        return;
    ssize_t count =
        write(*descriptor, input->data + exchange->written, input->len - exchange->written);
    exchange->written += (size_t)MAX(count, 0);
    if (count < 0 ? errno != EAGAIN
                  : exchange->written == input->len && !exchange->job->keeps_process)
        close_once(descriptor);
}

static void end_line(struct exchange *exchange)
{
    GString *line = exchange->line;
    if (line->len > 0 && line->len <= CHILD_MAX_LINE_BYTES && line->str[line->len - 1] == '\r')
        g_string_truncate(line, line->len - 1);
    if (line->len > 0)
        exchange->has_last_line |=
            exchange->job->on_line(exchange->job->context, line->str, line->len);
    g_string_truncate(line, 0);
}

static void take_output(struct exchange *exchange, const char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (bytes[i] == '\n')
            end_line(exchange);
        else if (exchange->line->len <= CHILD_MAX_LINE_BYTES)
            g_string_append_c(exchange->line, bytes[i]);
}

static void take_errors(struct exchange *exchange, const char *bytes, size_t count)
{
    GString *tail = g_string_append_len(exchange->error_tail, bytes, (gssize)count);
    if (tail->len > REASON_BYTES)
        g_string_erase(tail, 0, (gssize)tail->len - REASON_BYTES);
}

static void read_all(struct exchange *exchange, int *descriptor,
                     void (*take)(struct exchange *exchange, const char *bytes, size_t count))
{
    while (*descriptor >= 0 && exchange->printed <= MAX_OUTPUT_BYTES) {
        char bytes[4096];
        ssize_t count = read(*descriptor, bytes, sizeof bytes);
        if (count == 0)
            close_once(descriptor);
        if (count <= 0)
            return;
        exchange->printed += (size_t)count;
        take(exchange, bytes, (size_t)count);
    }
}

/* The time-out is for what gives no event: a cancellation, an exit just after the pipes have
 * closed, or one that leaves them open in another process. */
static void wait_for_pipes(const struct exchange *exchange)
{
    const struct child *child = exchange->child;
    bool has_more = exchange->written < exchange->job->input->len;
    struct pollfd pipes[] = {{has_more ? child->input : -1, POLLOUT, 0},
                             {child->output, POLLIN, 0},
                             {child->errors, POLLIN, 0}};
    poll(pipes, G_N_ELEMENTS(pipes), child->output < 0 && child->errors < 0 ? 2 : 50);
}

static bool judge_exit(struct exchange *exchange, const siginfo_t *exit, struct error *err)
{
    end_line(exchange);
    bool was_killed = exit->si_code == CLD_KILLED || exit->si_code == CLD_DUMPED;
    if (!was_killed && exit->si_status == 0 && !exchange->job->keeps_process)
        return true;
    const char *text = g_strchomp(exchange->error_tail->str);
    const char *last_line = strrchr(text, '\n') ? strrchr(text, '\n') + 1 : text;
    if (was_killed)
        return error_set(err, ERROR_SYSTEM, "crashed (%s)", g_strsignal(exit->si_status));
    return error_set(err, ERROR_SYSTEM, "ended with status %d%s%s", exit->si_status,
                     *last_line ? ": " : "", last_line);
}

static bool converse(struct exchange *exchange, struct error *err)
{
    struct child *child = exchange->child;
    const struct child_job *job = exchange->job;
    double deadline_s = clock_monotonic_s() + job->timeout_s;
    while (true) {
        siginfo_t exit;
        bool is_over = has_exited(child, &exit);
        write_input(exchange);
        read_all(exchange, &child->output, take_output);
        read_all(exchange, &child->errors, take_errors);
        if (exchange->printed > MAX_OUTPUT_BYTES)
            return error_set(err, ERROR_LIMIT, "printed more than %d MiB for one transmission",
                             MAX_OUTPUT_BYTES >> 20);
        if (exchange->has_last_line && exchange->written == job->input->len)
            return true;
        if (is_over)
            return judge_exit(exchange, &exit, err);
        if (*job->is_cancelled || clock_monotonic_s() > deadline_s)
            return error_set(err, ERROR_LIMIT, "did not finish within %.3g s", job->timeout_s);
        wait_for_pipes(exchange);
    }
}

bool child_run(struct child *child, const struct child_job *job, struct error *err)
{
    siginfo_t exit;
    if (child->pid && has_exited(child, &exit))
        child_end(child);
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(GString) error_tail = g_string_new(NULL);
    struct exchange exchange = {child, job, .line = line, .error_tail = error_tail};
    bool ok = (child->pid || start(child, job, err)) && converse(&exchange, err);
    if (ok && job->keeps_process)
        child->bytes_given += exchange.written;
    else
        child_end(child);
    return ok;
}
