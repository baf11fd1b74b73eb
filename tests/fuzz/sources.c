/* What recordings say about themselves. */
#include <math.h>

#include "fuzz.h"
#include "source/file/file_format.h"
#include "source/file/file_name.h"
#include "source/file/recording.h"

void fuzz_file_name(const struct input *input)
{
    struct name_labels labels = file_name_read(input->text, NAN);
    g_assert_true(!isinf(labels.frequency_hz.value) && !isinf(labels.sample_rate_hz.value));
    g_assert_false(labels.sample_rate_hz.value < 0);
    g_assert_false(isinf(file_name_read(input->text, 250e3).frequency_hz.value));
}

/* Samples lie in order, and inside the file if its size was known when they were found. */
static void check_file_format(const struct file_format *file)
{
    uint64_t end = 0, size = file->input->archive ? INPUT_SIZE_UNKNOWN : file->input->size;
    for (guint i = 0; i < file->extents->len; i++) {
        struct extent extent = g_array_index(file->extents, struct extent, i);
        if (extent.bytes == 0)
            continue;
        g_assert_true(extent.offset >= end && extent.bytes <= size);
        end = extent.offset + extent.bytes;
        g_assert_true(extent.offset < end && end <= size);
    }
    struct recording_labels labels = {IQ_UNKNOWN, NAN, NAN};
    struct error err = {0};
    if (succeeded(file_format_resolve(file, &labels, &(struct encoding){0}, &err), &err))
        g_assert_true(labels.sample_rate_hz >= 1 && isfinite(labels.frequency_hz));
}

/* A recording gives no more samples than it promises, and as many again after a rewind. */
static void check_samples(const char *path)
{
    static float samples[2 * 20000];
    struct error err = {0};
    struct recording *recording =
        recording_open(path, &(struct recording_labels){IQ_UNKNOWN, 1e6, 0}, &err);
    size_t count = 0, again = 0, capacity = G_N_ELEMENTS(samples) / 2;
    if (succeeded(recording && recording_read(recording, samples, capacity, &count, &err), &err)) {
        g_assert_true(count <= recording_get_info(recording)->sample_count);
        recording_rewind(recording);
        if (succeeded(recording_read(recording, samples, capacity, &again, &err), &err))
            g_assert_true(again == count);
    }
    recording_close(recording);
}

static void check_file(const char *path, const struct input *input)
{
    struct error err = {0};
    write_file(path, input->bytes, input->size);
    struct file_format *file = file_format_open(path, &err);
    if (succeeded(file, &err))
        check_file_format(file);
    file_format_close(file);
    check_samples(path);
}

void fuzz_sigmf(const struct input *input)
{
    static const char samples[5000];
    write_file("take.sigmf-data", samples, sizeof samples);
    check_file("take.sigmf-meta", input);
}

/* The content decides, so this also takes SDRangel's files, archives and compressed ones. */
void fuzz_wav(const struct input *input)
{
    check_file("take.wav", input);
}

void fuzz_sidecar(const struct input *input)
{
    static const char samples[64];
    write_file("take.TXT", input->bytes, input->size);
    check_file("take.C16", &(struct input){samples, sizeof samples, ""});
}
