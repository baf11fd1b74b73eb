/* What recordings say about themselves. */
#include <math.h>

#include "fuzz.h"
#include "source/file/file_format.h"
#include "source/file/file_name.h"

void fuzz_file_name(const struct input *input)
{
    struct name_labels labels = file_name_read(input->text, NAN);
    g_assert_true(!isinf(labels.frequency_hz.value) && !isinf(labels.sample_rate_hz.value));
    g_assert_false(labels.sample_rate_hz.value < 0);
    g_assert_false(isinf(file_name_read(input->text, 250e3).frequency_hz.value));
}

/* Samples lie inside the file, in order. */
static void check_file_format(const struct file_format *file)
{
    uint64_t end = 0;
    for (guint i = 0; i < file->extents->len; i++) {
        struct extent extent = g_array_index(file->extents, struct extent, i);
        if (extent.bytes == 0)
            continue;
        g_assert_true(extent.offset >= end && extent.bytes <= file->input->size);
        end = extent.offset + extent.bytes;
        g_assert_true(extent.offset < end && end <= file->input->size);
    }
    struct recording_labels labels = {IQ_UNKNOWN, NAN, NAN};
    struct error err = {0};
    if (succeeded(file_format_resolve(file, &labels, &(struct encoding){0}, &err), &err))
        g_assert_true(labels.sample_rate_hz >= 1 && isfinite(labels.frequency_hz));
}

static void check_file(const char *path, const struct input *input)
{
    struct error err = {0};
    write_file(path, input->bytes, input->size);
    struct file_format *file = file_format_open(path, &err);
    if (succeeded(file, &err))
        check_file_format(file);
    file_format_close(file);
}

void fuzz_sigmf(const struct input *input)
{
    static const char samples[5000];
    write_file("take.sigmf-data", samples, sizeof samples);
    check_file("take.sigmf-meta", input);
}

void fuzz_wav(const struct input *input)
{
    check_file("take.wav", input);
}
