#include "fftw_job.h"

#include <errno.h>
#include <fcntl.h>
#include <fftw3.h>
#include <glib.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "dsp/window.h"

enum {
    READ_BYTES = 128 << 10, /* stays in the second-level cache */
    FFTS_PER_FLOAT_SUM = 4096,
    TUNING_SAMPLES = 1 << 23,
    TUNING_ROUNDS = 3,
};

struct fftw_job {
    size_t size, read_bytes;
    uint8_t *bytes;
    float *window; /* each factor twice, for I and Q */
    float *input, *spare, *output;
    float *sums, *peaks;
    double *totals;
    fftwf_plan plan;
};

static void convert(float *restrict floats, const uint8_t *restrict bytes,
                    const float *restrict window, size_t count)
{
    for (size_t i = 0; i < count; i++)
        floats[i] = ((float)bytes[i] - 127.5F) * window[i];
}

static void reduce(float *restrict sums, float *restrict peaks, const float *restrict bins,
                   size_t count)
{
    for (size_t i = 0; i < count; i++) {
        float power = bins[2 * i] * bins[2 * i] + bins[2 * i + 1] * bins[2 * i + 1];
        sums[i] += power;
        peaks[i] = power > peaks[i] ? power : peaks[i];
    }
}

static void add_window(struct fftw_job *job, const uint8_t *bytes)
{
    convert(job->input, bytes, job->window, 2 * job->size);
    fftwf_execute(job->plan);
    reduce(job->sums, job->peaks, job->output, job->size);
}

static double time_plan(struct fftw_job *job)
{
    double best_s = INFINITY;
    for (int round = 0; round < TUNING_ROUNDS; round++) {
        double start_s = clock_cpu_s();
        for (size_t done = 0; done < TUNING_SAMPLES; done += job->size)
            add_window(job, job->bytes);
        best_s = fmin(best_s, clock_cpu_s() - start_s);
    }
    return best_s;
}

static void choose_plan(struct fftw_job *job, unsigned effort)
{
    float *outputs[] = {job->input, job->spare};
    fftwf_plan plans[2];
    double times_s[2];
    for (int i = 0; i < 2; i++) {
        job->output = outputs[i];
        job->plan = plans[i] = fftwf_plan_dft_1d((int)job->size, (fftwf_complex *)job->input,
                                                 (fftwf_complex *)job->output, FFTW_FORWARD,
                                                 effort | FFTW_DESTROY_INPUT);
        times_s[i] = time_plan(job);
    }
    int best = times_s[1] < times_s[0];
    job->plan = plans[best];
    job->output = outputs[best];
    fftwf_destroy_plan(plans[!best]);
}

/* On a cache line, which is more than fftwf_malloc promises. */
static void *allocate(size_t bytes)
{
    void *memory = aligned_alloc(64, (bytes + 63) / 64 * 64);
    if (!memory)
        g_error("out of memory");
    return memset(memory, 0, bytes);
}

struct fftw_job *fftw_job_create(size_t size, bool is_patient)
{
    struct fftw_job *job = g_new0(struct fftw_job, 1);
    job->size = size;
    job->read_bytes = MAX(READ_BYTES / (2 * size), 1) * 2 * size;
    job->bytes = allocate(job->read_bytes);
    job->window = allocate(2 * size * sizeof(float));
    job->input = allocate(2 * size * sizeof(float));
    job->spare = allocate(2 * size * sizeof(float));
    job->sums = allocate(size * sizeof(float));
    job->peaks = allocate(size * sizeof(float));
    job->totals = allocate(size * sizeof(double));

    g_autofree double *window = window_create(WINDOW_HANN, (uint32_t)size);
    for (size_t i = 0; i < 2 * size; i++)
        job->window[i] = (float)(window[i / 2] / 127.5);
    choose_plan(job, is_patient ? FFTW_PATIENT : FFTW_MEASURE);
    return job;
}

void fftw_job_destroy(struct fftw_job *job)
{
    fftwf_destroy_plan(job->plan);
    void *arrays[] = {job->bytes, job->window, job->input, job->spare,
                      job->sums,  job->peaks,  job->totals};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        free(arrays[i]);
    g_free(job);
}

const char *fftw_job_settings(const struct fftw_job *job)
{
    return job->output == job->input ? "in place" : "out of place";
}

static void move_sums_to_totals(struct fftw_job *job)
{
    for (size_t i = 0; i < job->size; i++) {
        job->totals[i] += job->sums[i];
        job->sums[i] = 0;
    }
}

/* Returns the number of FFTs. */
static size_t add_file(struct fftw_job *job, int file)
{
    size_t ffts = 0, window_bytes = 2 * job->size;
    for (ssize_t count; (count = read(file, job->bytes, job->read_bytes)) > 0;)
        for (size_t at = 0; at + window_bytes <= (size_t)count; at += window_bytes) {
            add_window(job, job->bytes + at);
            if (++ffts % FFTS_PER_FLOAT_SUM == 0)
                move_sums_to_totals(job);
        }
    move_sums_to_totals(job);
    return ffts;
}

bool fftw_job_run(struct fftw_job *job, const char *path, float *traces, struct error *err)
{
    int file = open(path, O_RDONLY);
    if (file < 0)
        return error_set(err, ERROR_SYSTEM, "cannot open %s: %s", path, g_strerror(errno));
    size_t size = job->size;
    memset(job->sums, 0, size * sizeof(float));
    memset(job->peaks, 0, size * sizeof(float));
    memset(job->totals, 0, size * sizeof(double));
    size_t ffts = add_file(job, file);
    close(file);

    for (size_t i = 0; i < size; i++) {
        size_t place = (i + size / 2) % size;
        traces[place] = (float)(job->totals[i] / (double)ffts);
        traces[size + place] = job->peaks[i];
    }
    return true;
}
