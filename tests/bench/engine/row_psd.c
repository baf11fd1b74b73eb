/* The rows that run `spectrumd psd` on a cached file, from its start to its exit. */
#include <errno.h>
#include <glib.h>
#include <glib/gstdio.h>
#include <math.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "bench.h"
#include "fftw_job.h"

enum {
    ROUNDS = 3
};

struct psd_file {
    char *path;
    double samples;
};

/* Whole copies of the benchmark's samples, so that the spectrum is the benchmark's. */
static bool write_file(const struct bench *bench, struct psd_file *file, struct error *err)
{
    size_t bytes = 2 * bench_samples(bench);
    uint64_t copies = MAX(bench->file_bytes / bytes, 1);
    file->path = g_build_filename(bench->folder, "noise.cu8", NULL);
    file->samples = (double)copies * (double)bench_samples(bench);
    GStatBuf old;
    if (g_stat(file->path, &old) == 0 && (uint64_t)old.st_size == copies * bytes)
        return true;

    FILE *stream = fopen(file->path, "wb");
    bool ok = stream != NULL;
    for (uint64_t i = 0; ok && i < copies; i++)
        ok = fwrite(bench->benchmark.samples, 1, bytes, stream) == bytes;
    /* Otherwise the kernel would write it back during the runs. */
    ok = ok && fflush(stream) == 0 && fsync(fileno(stream)) == 0;
    if (!ok)
        error_set(err, ERROR_SYSTEM, "cannot write %s: %s", file->path, g_strerror(errno));
    if (stream)
        fclose(stream);
    return ok;
}

static double children_cpu_s(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

static void keep_to_cores(void *context)
{
    int cores = *(const int *)context;
    cpu_set_t set;
    if (cores == 0 || sched_getaffinity(0, sizeof set, &set) != 0)
        return;
    for (int cpu = CPU_SETSIZE - 1; CPU_COUNT(&set) > cores; cpu--)
        CPU_CLR(cpu, &set);
    sched_setaffinity(0, sizeof set, &set);
}

static bool check_csv(const struct bench *bench, const char *csv, struct error *err)
{
    size_t size = bench->benchmark.fft_size;
    g_autofree float *traces = g_new0(float, 2 * size);
    char *at = strchr(csv, '\n');
    for (size_t i = 0; i < size && at && (at = strchr(at, ',')); i++) {
        traces[i] = (float)pow(10, strtod(at + 1, &at) / 10);
        traces[size + i] = (float)pow(10, strtod(at + 1, &at) / 10);
    }
    return reference_check_job(bench->reference, traces, "spectrumd psd", err);
}

static void keep_best(struct benchmark_speed *best, double samples, double wall_s, double cpu_s)
{
    best->samples_per_s = fmax(best->samples_per_s, samples / wall_s);
    best->samples_per_cpu_s = fmax(best->samples_per_cpu_s, samples / cpu_s);
}

/* `cores` is 0 for all of them. */
static bool run_psd(const struct bench *bench, const struct psd_file *file, int cores,
                    struct benchmark_speed *best, struct error *err)
{
    g_autofree char *size = g_strdup_printf("%zu", bench->benchmark.fft_size);
    g_autofree char *threads = g_strdup_printf("%d", cores);
    const char *argv[] = {bench->program, "psd", file->path,  "--rate", "2.4M",
                          "--fft-size",   size,  "--overlap", "0",      "--opencl",
                          bench->opencl,  NULL};
    g_auto(GStrv) environment = g_get_environ();
    if (cores > 0)
        environment = g_environ_setenv(environment, "POCL_MAX_PTHREAD_COUNT", threads, TRUE);

    g_autofree char *csv = NULL;
    g_autofree char *complaint = NULL;
    g_autoptr(GError) failure = NULL;
    int status = 0;
    double start_s = clock_monotonic_s(), start_cpu_s = children_cpu_s();
    if (!g_spawn_sync(NULL, (char **)argv, environment, G_SPAWN_DEFAULT, keep_to_cores, &cores,
                      &csv, &complaint, &status, &failure))
        return error_set(err, ERROR_SYSTEM, "%s", failure->message);
    if (status != 0)
        return error_set(err, ERROR_SYSTEM, "spectrumd psd failed: %s", complaint);
    keep_best(best, file->samples, clock_monotonic_s() - start_s, children_cpu_s() - start_cpu_s);
    return check_csv(bench, csv, err);
}

static bool run_fftw(const struct bench *bench, const struct psd_file *file, struct fftw_job *job,
                     struct benchmark_speed *best, struct error *err)
{
    g_autofree float *traces = g_new(float, 2 * bench->benchmark.fft_size);
    double start_s = clock_monotonic_s(), start_cpu_s = clock_cpu_s();
    if (!fftw_job_run(job, file->path, traces, err))
        return false;
    keep_best(best, file->samples, clock_monotonic_s() - start_s, clock_cpu_s() - start_cpu_s);
    return reference_check_job(bench->reference, traces, "the FFTW job", err);
}

bool row_psd(struct bench *bench, struct error *err)
{
    struct psd_file file = {0};
    struct fftw_job *job = fftw_job_create(bench->benchmark.fft_size, bench->is_patient);
    struct benchmark_speed ours = {0}, theirs = {0};
    bool ok = write_file(bench, &file, err);
    for (int round = 0; ok && round < ROUNDS; round++)
        ok = run_psd(bench, &file, 0, &ours, err) && run_fftw(bench, &file, job, &theirs, err);
    if (ok) {
        g_autofree char *note = g_strdup_printf("per CPU second; FFTW %s", fftw_job_settings(job));
        report(bench,
               (struct comparison){"psd/FFTW job", ours.samples_per_cpu_s, theirs.samples_per_cpu_s,
                                   bench_target(bench, (double[]){1.4, 1.4, 1.75, 3}), note});
    }
    fftw_job_destroy(job);
    g_free(file.path);
    return ok;
}

bool row_cores(struct bench *bench, struct error *err)
{
    if (g_get_num_processors() < 2) {
        report_note("cores: this machine has one");
        return true;
    }
    struct psd_file file = {0};
    struct benchmark_speed one = {0}, two = {0};
    bool ok = write_file(bench, &file, err);
    for (int round = 0; ok && round < ROUNDS; round++)
        ok = run_psd(bench, &file, 1, &one, err) && run_psd(bench, &file, 2, &two, err);
    if (ok)
        report(bench, (struct comparison){"two cores/one", two.samples_per_s, one.samples_per_s,
                                          1.7, "psd, by the clock"});
    g_free(file.path);
    return ok;
}
