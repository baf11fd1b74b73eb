/* From starting the daemon to its first frame, with a warm kernel cache. */
#include <arpa/inet.h>
#include <glib.h>
#include <math.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "bench.h"

enum {
    ROUNDS = 4 /* the first warms the cache */
};

static const double target_s = 1, timeout_s = 60, poll_s = 0.002;

/* Returns 0 if the log ends first. */
static uint16_t read_port(FILE *log)
{
    static const char announcement[] = "listening on http://127.0.0.1:";
    for (char line[1024]; fgets(line, sizeof line, log);) {
        const char *found = strstr(line, announcement);
        if (found)
            return (uint16_t)strtoul(found + strlen(announcement), NULL, 10);
    }
    return 0;
}

static bool has_spectrum(uint16_t port)
{
    static const char request[] = "GET /api/v1/receivers/main/spectrum?bins=16 HTTP/1.1\r\n"
                                  "Host: localhost\r\nConnection: close\r\n\r\n";
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    char reply[sizeof "HTTP/1.1 200"] = "";
    int client = socket(AF_INET, SOCK_STREAM, 0);
    if (client < 0)
        return false;
    if (connect(client, (struct sockaddr *)&address, sizeof address) == 0 &&
        send(client, request, strlen(request), MSG_NOSIGNAL) > 0)
        recv(client, reply, sizeof reply - 1, MSG_WAITALL);
    close(client);
    return g_str_has_suffix(reply, " 200");
}

static bool time_start(const struct bench *bench, double *took_s, struct error *err)
{
    g_autofree char *size = g_strdup_printf("%zu", bench->benchmark.fft_size);
    const char *argv[] = {bench->program, "--source",    "demo",        "--listen",
                          "127.0.0.1:0",  "--state-dir", bench->folder, "--fft-size",
                          size,           "--opencl",    bench->opencl, NULL};
    GPid child = 0;
    int log_pipe = -1;
    g_autoptr(GError) failure = NULL;
    double start_s = clock_monotonic_s();
    if (!g_spawn_async_with_pipes(NULL, (char **)argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
                                  &child, NULL, NULL, &log_pipe, &failure))
        return error_set(err, ERROR_SYSTEM, "%s", failure->message);

    FILE *log = fdopen(log_pipe, "r");
    uint16_t port = read_port(log);
    bool ok = false;
    while (port && !(ok = has_spectrum(port)) && clock_monotonic_s() - start_s < timeout_s)
        clock_sleep_s(poll_s);
    *took_s = clock_monotonic_s() - start_s;
    kill(child, SIGTERM);
    waitpid(child, NULL, 0);
    fclose(log);
    return ok || error_set(err, ERROR_SYSTEM, "the daemon gave no frame");
}

bool row_start(struct bench *bench, struct error *err)
{
    double worst_s = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double took_s = 0;
        if (!time_start(bench, &took_s, err))
            return false;
        worst_s = round > 0 ? fmax(worst_s, took_s) : 0;
    }
    report_note("first frame at N=%zu: %.2f s after start at worst, target %g s: %s",
                bench->benchmark.fft_size, worst_s, target_s,
                worst_s <= target_s ? "met" : "SHORT");
    return true;
}
