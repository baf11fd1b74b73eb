#include "peer.h"

#include <glib.h>

struct best {
    double samples_per_s;
    size_t variant;
    char settings[128];
};

struct fft_run {
    const struct peer *peer;
    struct peer_setup setup;
    void *plan;
};

cl_mem peer_buffer(const struct peer_setup *setup, size_t bytes, const void *contents,
                   cl_int *status)
{
    if (*status != CL_SUCCESS)
        return NULL;
    return clCreateBuffer(opencl_target(setup->opencl).context,
                          contents ? CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE, bytes,
                          (void *)contents, status);
}

static bool run_ffts(void *context, size_t passes, struct error *err)
{
    const struct fft_run *run = context;
    for (size_t i = 0; i < passes; i++)
        if (!run->peer->enqueue(run->plan, err))
            return false;
    return opencl_check_cl(run->setup.opencl, clFinish(run->setup.queue), "run the peer", err);
}

bool peer_time_fft(const struct bench *bench, const struct peer *peer, struct peer_setup setup,
                   const float *floats, struct benchmark_speed *speed, struct error *err)
{
    size_t bytes = 2 * bench_samples(bench) * sizeof(float);
    g_autofree float *bins = g_malloc(bytes);
    cl_int status = CL_SUCCESS;
    setup.input = peer_buffer(&setup, bytes, floats, &status);
    setup.output = peer_buffer(&setup, bytes, NULL, &status);
    struct fft_run run = {.peer = peer, .setup = setup};
    if (opencl_check_cl(setup.opencl, status, "allocate a buffer", err))
        run.plan = peer->create(&setup, err);

    bool ok = run.plan &&
              benchmark_time(run_ffts, &run, bench_samples(bench), bench->benchmark.duration_s,
                             speed, err) &&
              opencl_check_cl(setup.opencl,
                              clEnqueueReadBuffer(setup.queue, setup.output, CL_TRUE, 0, bytes,
                                                  bins, 0, NULL, NULL),
                              "return results", err) &&
              reference_check_fft(bench->reference, bins, peer->name, err);
    g_clear_pointer(&run.plan, peer->destroy);
    g_clear_pointer(&setup.input, clReleaseMemObject);
    g_clear_pointer(&setup.output, clReleaseMemObject);
    return ok;
}

static void keep_best(struct best *best, struct benchmark_speed speed, size_t variant,
                      const char *settings)
{
    if (speed.samples_per_s <= best->samples_per_s)
        return;
    best->samples_per_s = speed.samples_per_s;
    best->variant = variant;
    g_strlcpy(best->settings, settings, sizeof best->settings);
}

static struct best tune_fft(const struct bench *bench, const struct peer *peer,
                            struct peer_setup setup)
{
    g_autofree float *floats = benchmark_floats(&bench->benchmark);
    struct best best = {0};
    for (setup.variant = 0; peer->variants[setup.variant]; setup.variant++) {
        const char *settings = peer->variants[setup.variant];
        struct benchmark_speed speed;
        struct error problem;
        if (peer_time_fft(bench, peer, setup, floats, &speed, &problem))
            keep_best(&best, speed, setup.variant, settings);
        else
            report_note("%s, %s: %s", peer->name, settings, problem.text);
    }
    return best;
}

static void try_job(const struct bench *bench, const struct peer *peer, struct peer_setup setup,
                    struct best *best)
{
    g_autofree char *settings =
        g_strdup_printf("%s, %zu FFTs at a time%s", peer->variants[setup.variant], setup.ffts,
                        setup.may_scramble ? ", unordered" : "");
    struct benchmark_speed speed;
    struct error problem;
    if (peer_time_job(bench, peer, setup, &speed, &problem))
        keep_best(best, speed, setup.variant, settings);
    else
        report_note("%s job, %s: %s", peer->name, settings, problem.text);
}

/* Smaller batches cost more launches, but may stay in the cache between the three steps. */
static struct best tune_job(const struct bench *bench, const struct peer *peer,
                            struct peer_setup setup)
{
    static const size_t divisors[] = {1, 16, 32};
    struct best best = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(divisors) && bench->benchmark.ffts % divisors[i] == 0;
         i++) {
        setup.ffts = bench->benchmark.ffts / divisors[i];
        setup.may_scramble = false;
        try_job(bench, peer, setup, &best);
        /* Only transforms too long for local memory have a reordering to leave out. */
        setup.may_scramble = peer->can_scramble && setup.size > 4096;
        if (setup.may_scramble)
            try_job(bench, peer, setup, &best);
    }
    return best;
}

static void report_peer(const struct bench *bench, const struct peer *peer, const char *work,
                        struct benchmark_speed ours, const struct best *theirs,
                        const double targets[4])
{
    g_autofree char *name = g_strdup_printf("%s/%s %s", work, peer->name, work);
    if (theirs->samples_per_s > 0)
        report(bench, (struct comparison){name, ours.samples_per_s, theirs->samples_per_s,
                                          bench->is_gpu ? bench_target(bench, targets) : 0,
                                          theirs->settings});
}

bool peer_compare(struct bench *bench, const struct peer *peer, struct error *err)
{
    if (!bench_time_ours(bench, err))
        return false;
    struct sfft_target target = opencl_target(bench->benchmark.opencl);
    cl_int status = CL_SUCCESS;
    struct peer_setup setup = {.opencl = bench->benchmark.opencl,
                               .queue =
                                   clCreateCommandQueue(target.context, target.device, 0, &status),
                               .size = bench->benchmark.fft_size,
                               .ffts = bench->benchmark.ffts};
    if (!opencl_check_cl(setup.opencl, status, "create a queue", err))
        return false;

    struct best fft = tune_fft(bench, peer, setup);
    report_peer(bench, peer, "FFT", bench->fft, &fft, peer->fft_targets);
    setup.variant = fft.variant;
    struct best job = tune_job(bench, peer, setup);
    report_peer(bench, peer, "job", bench->job, &job, peer->job_targets);
    clReleaseCommandQueue(setup.queue);
    return true;
}
