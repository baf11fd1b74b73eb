#include "source/file/recording.h"

#include <archive.h>
#include <archive_entry.h>
#include <glib/gstdio.h>
#include <sndfile.h>
#include <unistd.h>

#include "support/unit.h"

enum {
    SAMPLES = 100,
    WAV_DATA_SIZE_OFFSET = 40,
};

static const struct recording_labels no_flags = {IQ_UNKNOWN, NAN, NAN};

static int enter_folder(void **state)
{
    *state = g_dir_make_tmp("recording_test_XXXXXX", NULL);
    return chdir(*state);
}

static int remove_folder(void **state)
{
    g_autofree char *path = *state;
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder));)
        g_unlink(name);
    return chdir("/") | g_rmdir(path);
}

static void put(const char *path, const void *bytes, gssize length)
{
    g_unlink(path); /* this way of writing does not truncate */
    assert_true(
        g_file_set_contents_full(path, bytes, length, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

/* `global` and `captures` are JSON with ' for ". */
static char *meta(const char *global, const char *captures)
{
    return g_strdelimit(g_strdup_printf("{'global': {%s}, 'captures': [%s]}", global, captures),
                        "'", '"');
}

static void put_meta(const char *global, const char *captures)
{
    g_autofree char *text = meta(global, captures);
    put("x.sigmf-meta", text, -1);
}

static struct recording *must_open(const char *path, const struct recording_labels *flags)
{
    struct error err;
    struct recording *recording = recording_open(path, flags, &err);
    if (!recording)
        fail_msg("%s", err.text);
    return recording;
}

static void expect_labels(const char *path, struct recording_labels flags,
                          struct recording_labels expected)
{
    struct recording *recording = must_open(path, &flags);
    struct recording_labels got = recording_get_info(recording)->labels;
    recording_close(recording);
    assert_int_equal(got.format, expected.format);
    assert_near(got.sample_rate_hz, expected.sample_rate_hz, 0);
    assert_near(got.frequency_hz, expected.frequency_hz, 0);
}

/* Reads twice, in pieces that fit no boundary. */
static void expect_samples(const char *path, const void *expected, size_t bytes)
{
    struct recording *recording = must_open(path, &no_flags);
    size_t sample_bytes = iq_sample_bytes(recording_get_info(recording)->labels.format);
    assert_int_equal(recording_get_info(recording)->sample_count * sample_bytes, bytes);
    for (int lap = 0; lap < 2; lap++) {
        g_autoptr(GByteArray) all = g_byte_array_new();
        for (size_t count = 3; count == 3;) {
            float piece[3 * 2];
            struct error err;
            assert_true(recording_read(recording, piece, 3, &count, &err));
            g_byte_array_append(all, (const guint8 *)piece, (guint)(count * sample_bytes));
        }
        assert_int_equal(all->len, bytes);
        assert_memory_equal(all->data, expected, bytes);
        recording_rewind(recording);
    }
    recording_close(recording);
}

static void expect_refusal(const char *path, struct recording_labels flags, const char *cause)
{
    struct error err;
    assert_null(recording_open(path, &flags, &err));
    assert_contains(err.text, path);
    assert_contains(err.text, cause);
}

static void raw_files_give_whole_samples(void **state)
{
    (void)state;
    put("x_433M_250k.cs16", "aabbccddeeffgghhiij", -1);
    expect_samples("x_433M_250k.cs16", "aabbccddeeffgghh", 16);
    expect_labels("x_433M_250k.cs16", no_flags, (struct recording_labels){IQ_CS16, 250e3, 433e6});
    struct recording_labels flags = {IQ_CS8, 1e6, 0};
    expect_labels("x_433M_250k.cs16", flags, flags);
}

static void leading_silence_is_no_empty_archive(void **state)
{
    (void)state;
    static const int16_t samples[4096] = {[4000] = 7};
    put("x_250k.cs16", samples, sizeof samples);
    expect_samples("x_250k.cs16", samples, sizeof samples);
}

static void what_is_unknown_is_asked_for(void **state)
{
    (void)state;
    put("x_2.4M.cu8", "abcd", -1);
    put("x_250k.raw", "abcd", -1);
    put("x_250k.cf32", "abcd", -1);
    put("x_250k.cu8.gz", "abcd", -1);
    put("x.sigmf-data", "abcd", -1);
    expect_refusal("x_2.4M.cu8", no_flags, "--rate");
    expect_refusal("x_2.4M.cu8", (struct recording_labels){IQ_UNKNOWN, 0, NAN}, "--rate");
    expect_refusal("x_250k.raw", no_flags, "--format");
    expect_refusal("x.sigmf-data", no_flags, "x.sigmf-meta");
    expect_refusal("x_250k.cf32", no_flags, "no samples");
    expect_refusal("x_250k.cu8.gz", no_flags, "compressed");
    expect_refusal("absent.cu8", no_flags, "No such file");
    expect_refusal(".", no_flags, "folder");
}

static void sigmf_opens_by_either_part(void **state)
{
    (void)state;
    put("x.sigmf-data", "abcdefgh", -1);
    put_meta("'core:datatype': 'ci8', 'core:sample_rate': 48000.5",
             "{'core:sample_start': 0, 'core:frequency': 10489550001}");
    struct recording_labels expected = {IQ_CS8, 48000.5, 10489550001};
    expect_labels("x.sigmf-meta", no_flags, expected);
    expect_labels("x.sigmf-data", no_flags, expected);
    expect_samples("x.sigmf-meta", "abcdefgh", 8);
    struct recording_labels flags = {IQ_CU8, 1e6, 5};
    expect_labels("x.sigmf-meta", flags, flags);
}

static void sigmf_skips_headers_and_trailer(void **state)
{
    (void)state;
    put("other.dat", "HHHabcdHHHHHefghijTTT", -1);
    put_meta("'core:datatype': 'cu8', 'core:sample_rate': 1e6, 'core:dataset': 'other.dat', "
             "'core:trailing_bytes': 3, 'core:offset': 10",
             "{'core:sample_start': 10, 'core:header_bytes': 3}, {'core:sample_start': 11}, "
             "{'core:sample_start': 12, 'core:header_bytes': 5}");
    expect_samples("x.sigmf-meta", "abcdefghij", 10);
}

static void sigmf_is_brought_into_this_byte_order(void **state)
{
    (void)state;
    put("x.sigmf-data", "H\x01\x02\xff\xfeHHH\x03\x04\x05\x06", -1);
    put_meta("'core:datatype': 'ci16_be', 'core:sample_rate': 1e6",
             "{'core:header_bytes': 1}, {'core:sample_start': 1, 'core:header_bytes': 3}");
    expect_samples("x.sigmf-meta", (int16_t[]){0x102, -2, 0x304, 0x506}, 8);
}

static void sigmf_refusals_name_the_field(void **state)
{
    static const char good[] = "'core:datatype': 'cu8', 'core:sample_rate': 1e6";
    static const char *const examples[][3] = {
        {"'core:datatype': 'rf32_le'", "", "rate"},
        {"'core:datatype': 'ci16'", "", "ci16"},
        {good, "{'sdrangel:sample_rate': 1e6}, {'sdrangel:sample_rate': 2e6}", "sample_rate"},
        {"'core:sample_rate': 1e6", "", "core:datatype"},
        {"'core:datatype': 'cu8'", "", "--rate"},
        {"'core:datatype': 'cu8', 'core:sample_rate': -1", "", "rate"},
        {"'core:datatype': 'cu8', 'core:num_channels': 2", "", "core:num_channels"},
        {"'core:datatype': 'cu8', 'core:dataset': 'gone.dat'", "", "gone.dat"},
        {"'core:datatype' 'cu8'", "", "line 1"},
        {good, "{'core:header_bytes': -1}", "core:header_bytes"},
        {good, "{'core:header_bytes': 1e15}", "no samples"},
        {good, "{'core:frequency': 1e8}, {'core:frequency': 2e8}", "core:frequency"},
    };
    (void)state;
    put("x.sigmf-data", "abcdefgh", -1);
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        put_meta(examples[i][0], examples[i][1]);
        expect_refusal("x.sigmf-meta", no_flags, examples[i][2]);
    }
}

/* `files` holds a path and a content for each, and ends with NULL. */
static void put_archive(const char *const *files)
{
    struct archive *archive = archive_write_new();
    archive_write_set_format_pax(archive);
    archive_write_open_filename(archive, "x.sigmf");
    for (; *files; files += 2) {
        struct archive_entry *entry = archive_entry_new();
        archive_entry_set_pathname(entry, files[0]);
        archive_entry_set_filetype(entry, AE_IFREG);
        archive_entry_set_size(entry, (la_int64_t)strlen(files[1]));
        archive_entry_set_mtime(entry, 1, 1); /* a fraction needs an extended header */
        archive_write_header(archive, entry);
        archive_write_data(archive, files[1], strlen(files[1]));
        archive_entry_free(entry);
    }
    archive_write_free(archive);
}

static void sigmf_archives_are_read_in_place(void **state)
{
    (void)state;
    g_autofree char *text = meta("'core:datatype': 'cu8', 'core:sample_rate': 1e6", "");
    put_archive((const char *[]){"./a/a.sigmf-data", "abcdef", "a/._a.sigmf-meta", "junk",
                                 "a/a.sigmf-meta", text, NULL});
    expect_samples("x.sigmf", "abcdef", 6);
    put_archive((const char *[]){"a.sigmf-meta", text, "a.sigmf-data", "ghij", NULL});
    expect_samples("x.sigmf", "ghij", 4);

    put_archive((const char *[]){"a.sigmf-meta", text, NULL});
    expect_refusal("x.sigmf", no_flags, "a.sigmf-data");
    put_archive((const char *[]){"a.sigmf-meta", text, "b.sigmf-meta", text, NULL});
    expect_refusal("x.sigmf", no_flags, "several");
    put("x.sigmf", text, -1);
    expect_refusal("x.sigmf", no_flags, "tar archive");
}

/* The same ramp in each format. */
struct ramp {
    int8_t cs8[2 * SAMPLES];
    int16_t cs16[2 * SAMPLES];
    float cf32[2 * SAMPLES];
};

static struct ramp put_wav(const char *path, int format, int channels, SF_CHUNK_INFO *chunk)
{
    struct ramp ramp;
    for (int i = 0; i < 2 * SAMPLES; i++) {
        ramp.cs8[i] = (int8_t)(i - SAMPLES);
        ramp.cs16[i] = (int16_t)((i - SAMPLES) * 256);
        ramp.cf32[i] = (float)(i - SAMPLES) / 128;
    }
    SF_INFO info = {.samplerate = 250000, .channels = channels, .format = format};
    SNDFILE *file = sf_open(path, SFM_WRITE, &info);
    assert_non_null(file);
    if (chunk)
        sf_set_chunk(file, chunk);
    if ((format & SF_FORMAT_SUBMASK) >= SF_FORMAT_FLOAT)
        sf_write_float(file, ramp.cf32, G_N_ELEMENTS(ramp.cf32));
    else
        sf_write_short(file, ramp.cs16, G_N_ELEMENTS(ramp.cs16));
    sf_close(file);
    return ramp;
}

static void wav_of_every_width(void **state)
{
    static const int containers[] = {SF_FORMAT_WAV, SF_FORMAT_WAVEX, SF_FORMAT_RF64};
    static const int wide[] = {SF_FORMAT_PCM_24, SF_FORMAT_PCM_32, SF_FORMAT_FLOAT,
                               SF_FORMAT_DOUBLE};
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(containers); i++) {
        struct ramp ramp = put_wav("x.wav", containers[i] | SF_FORMAT_PCM_U8, 2, NULL);
        expect_samples("x.wav", ramp.cs8, sizeof ramp.cs8);
        put_wav("x.wav", containers[i] | SF_FORMAT_PCM_16, 2, NULL);
        expect_samples("x.wav", ramp.cs16, sizeof ramp.cs16);
        for (size_t j = 0; j < G_N_ELEMENTS(wide); j++) {
            put_wav("x.wav", containers[i] | wide[j], 2, NULL);
            expect_samples("x.wav", ramp.cf32, sizeof ramp.cf32);
        }
    }
}

static void wav_with_wrong_sizes_gives_all_its_samples(void **state)
{
    static const uint32_t sizes[][2] = {{0, 0},   {8, 0},     {36, 0},
                                        {76, 40}, {~0U, ~0U}, {9036, 9000}};
    (void)state;
    struct ramp ramp = put_wav("x.wav", SF_FORMAT_WAV | SF_FORMAT_PCM_16, 2, NULL);
    g_autofree char *bytes = NULL;
    gsize length;
    assert_true(g_file_get_contents("x.wav", &bytes, &length, NULL));

    g_autoptr(GString) tagged = g_string_new_len(bytes, (gssize)length);
    g_string_append_len(tagged, "note\4\0\0\0text", 12);
    put("x.wav", tagged->str, (gssize)tagged->len);
    expect_samples("x.wav", ramp.cs16, sizeof ramp.cs16);

    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        memcpy(bytes + 4, &sizes[i][0], 4);
        memcpy(bytes + WAV_DATA_SIZE_OFFSET, &sizes[i][1], 4);
        put("x.wav", bytes, (gssize)length);
        expect_samples("x.wav", ramp.cs16, sizeof ramp.cs16);
    }
}

static void wav_frequency_is_from_auxi_then_the_name(void **state)
{
    static const char path[] = "SDRSharp_20240302_123001Z_7100kHz_IQ.wav";
    (void)state;
    uint32_t auxi[17] = {2024 | 3 << 16, [8] = 2150000000};
    SF_CHUNK_INFO chunk = {.id = "auxi", .id_size = 4, .datalen = sizeof auxi, .data = auxi};
    put_wav(path, SF_FORMAT_WAV | SF_FORMAT_PCM_16, 2, &chunk);
    expect_labels(path, no_flags, (struct recording_labels){IQ_CS16, 250e3, 2150e6});

    memcpy(auxi, "<\0?", 4); /* XML in UTF-16 */
    put_wav(path, SF_FORMAT_WAV | SF_FORMAT_PCM_16, 2, &chunk);
    expect_labels(path, no_flags, (struct recording_labels){IQ_CS16, 250e3, 7.1e6});
}

static void wav_refusals_name_the_cause(void **state)
{
    (void)state;
    put_wav("x.wav", SF_FORMAT_WAV | SF_FORMAT_PCM_16, 2, NULL);
    expect_refusal("x.wav", (struct recording_labels){IQ_CU8, NAN, NAN}, "16-bit");
    assert_int_equal(truncate("x.wav", 20), 0);
    expect_refusal("x.wav", no_flags, "damaged");
    put_wav("x.wav", SF_FORMAT_WAV | SF_FORMAT_PCM_16, 1, NULL);
    expect_refusal("x.wav", no_flags, "1 channel");
    put_wav("x.wav", SF_FORMAT_WAV | SF_FORMAT_ULAW, 2, NULL);
    expect_refusal("x.wav", no_flags, "PCM");
    put("x.wav", "not a recording at all", -1);
    expect_refusal("x.wav", no_flags, "no WAV header");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(raw_files_give_whole_samples),
        TEST(leading_silence_is_no_empty_archive),
        TEST(what_is_unknown_is_asked_for),
        TEST(sigmf_opens_by_either_part),
        TEST(sigmf_skips_headers_and_trailer),
        TEST(sigmf_is_brought_into_this_byte_order),
        TEST(sigmf_refusals_name_the_field),
        TEST(sigmf_archives_are_read_in_place),
        TEST(wav_of_every_width),
        TEST(wav_with_wrong_sizes_gives_all_its_samples),
        TEST(wav_frequency_is_from_auxi_then_the_name),
        TEST(wav_refusals_name_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
