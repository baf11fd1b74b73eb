/* What recordings say about themselves. */
#include <math.h>

#include "base/json.h"
#include "fuzz.h"
#include "source/file/file_name.h"
#include "source/file/sigmf_meta.h"

void fuzz_file_name(const struct input *input)
{
    struct recording_labels labels = file_name_read(input->text, NAN);
    g_assert_true(!isinf(labels.frequency_hz) && !isinf(labels.sample_rate_hz));
    g_assert_false(labels.sample_rate_hz < 0);
    g_assert_false(isinf(file_name_read(input->text, 250e3).frequency_hz));
}

/* Samples lie inside the file, in order. */
static void check_file_format(const struct file_format *file)
{
    uint64_t end = 0;
    for (guint i = 0; i < file->extents->len; i++) {
        struct extent extent = g_array_index(file->extents, struct extent, i);
        if (extent.bytes == 0)
            continue;
        g_assert_true(extent.offset >= end && extent.bytes <= file->file_bytes);
        end = extent.offset + extent.bytes;
        g_assert_true(extent.offset < end && end <= file->file_bytes);
    }
    struct recording_labels labels = {IQ_UNKNOWN, NAN, NAN};
    struct error err = {0};
    if (succeeded(file_format_resolve(file, &labels, &err), &err))
        g_assert_true(labels.sample_rate_hz >= 1 && isfinite(labels.frequency_hz));
}

void fuzz_sigmf(const struct input *input)
{
    struct error err = {0};
    g_autoptr(cJSON) meta = sigmf_meta_parse(input->bytes, input->size, &err);
    if (!succeeded(meta, &err))
        return;
    g_autoptr(GArray) extents = g_array_new(false, false, sizeof(struct extent));
    struct file_format file = {.path = "take.sigmf-data",
                               .container = "SigMF",
                               .file_bytes = 5000,
                               .extents = extents,
                               .sample_rate_hz = NAN,
                               .frequency_hz = NAN};
    sigmf_meta_dataset(meta);
    if (succeeded(sigmf_meta_apply(meta, (struct extent){512, 4488}, &file, &err), &err))
        check_file_format(&file);
}

void fuzz_wav(const struct input *input)
{
    struct error err = {0};
    write_file("take.wav", input->bytes, input->size);
    struct file_format *file = file_format_open("take.wav", &err);
    if (succeeded(file, &err))
        check_file_format(file);
    file_format_close(file);
}
