/* Usage: live_baseline FILE
 * The least that a live spectrum can cost: one thread that wakes 25 times a second, reads 40 ms of
 * cu8 at 2.4 MS/s, and makes mean and peak spectra in dB with FFTW. It serves nobody, and prints
 * one line once it runs. */
#include <fcntl.h>
#include <fftw3.h>
#include <glib.h>
#include <math.h>
#include <stdalign.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "dsp/window.h"

enum {
    SIZE = 4096,
    HOP = SIZE / 2,
    BLOCK_SAMPLES = 96000,
};

static const double block_s = 0.04;

struct baseline {
    alignas(64) float window[2 * SIZE], input[2 * SIZE], output[2 * SIZE];
    alignas(64) float mean[SIZE], peak[SIZE];
    uint8_t bytes[2 * (BLOCK_SAMPLES + SIZE)];
    fftwf_plan plan;
};

static void add_window(struct baseline *job, const uint8_t *restrict bytes)
{
    for (size_t i = 0; i < 2 * (size_t)SIZE; i++)
        job->input[i] = ((float)bytes[i] - 127.5F) * job->window[i];
    fftwf_execute(job->plan);
    for (size_t i = 0; i < SIZE; i++) {
        float re = job->output[2 * i], im = job->output[2 * i + 1], power = re * re + im * im;
        job->mean[i] += power;
        job->peak[i] = power > job->peak[i] ? power : job->peak[i];
    }
}

/* Returns how many samples are left over, at the start of the buffer. */
static size_t make_frame(struct baseline *job, size_t samples)
{
    size_t ffts = (samples - SIZE) / HOP + 1;
    memset(job->mean, 0, sizeof job->mean);
    memset(job->peak, 0, sizeof job->peak);
    for (size_t i = 0; i < ffts; i++)
        add_window(job, job->bytes + 2 * i * HOP);
    for (size_t i = 0; i < SIZE; i++) {
        job->mean[i] = 10 * log10f(job->mean[i] / (float)ffts);
        job->peak[i] = 10 * log10f(job->peak[i]);
    }
    size_t left = samples - ffts * HOP;
    memmove(job->bytes, job->bytes + 2 * ffts * HOP, 2 * left);
    return left;
}

int main(int argc, char **argv)
{
    int file = argc == 2 ? open(argv[1], O_RDONLY) : -1;
    if (file < 0)
        return 2;
    static struct baseline job;
    g_autofree double *window = window_create(WINDOW_HANN, SIZE);
    for (size_t i = 0; i < 2 * (size_t)SIZE; i++)
        job.window[i] = (float)(window[i / 2] / 127.5);
    job.plan = fftwf_plan_dft_1d(SIZE, (fftwf_complex *)job.input, (fftwf_complex *)job.output,
                                 FFTW_FORWARD, FFTW_MEASURE | FFTW_DESTROY_INPUT);
    puts("running");
    fflush(stdout);

    const ssize_t block_bytes = 2 * (ssize_t)BLOCK_SAMPLES;
    double due_s = clock_monotonic_s();
    for (size_t left = 0;; left = make_frame(&job, left + BLOCK_SAMPLES)) {
        due_s += block_s;
        clock_sleep_s(fmax(due_s - clock_monotonic_s(), 0));
        if (read(file, job.bytes + 2 * left, block_bytes) != block_bytes &&
            (lseek(file, 0, SEEK_SET) != 0 ||
             read(file, job.bytes + 2 * left, block_bytes) != block_bytes))
            return 1;
    }
}
