/* The WAV header and the Ogg Opus stream, read byte by byte as their specifications say. */
#include "features/audio/ogg_opus.h"
#include "features/audio/wav.h"
#include "unit/dsp/signals.h"

static uint64_t little_endian(const void *bytes, size_t offset, size_t size)
{
    uint64_t value = 0;
    while (size-- > 0)
        value = value << 8 | ((const uint8_t *)bytes)[offset + size];
    return value;
}

static void a_wav_header_describes_16_bit_mono_at_48_khz(void **state G_GNUC_UNUSED)
{
    struct wav_head header = wav_head_for(0x1234);
    assert_memory_equal(&header,
                        "RIFF\x8c\x24\0\0WAVEfmt \x10\0\0\0\x01\0\x01\0"
                        "\x80\xbb\0\0\0\x77\x01\0\x02\0\x10\0data\x68\x24\0\0",
                        44);
}

static void a_wav_length_never_wraps(void **state G_GNUC_UNUSED)
{
    for (uint64_t samples = (1U << 31) - 40; samples < (1U << 31) + 40; samples++) {
        struct wav_head header = wav_head_for(samples);
        uint64_t riff = little_endian(&header, 4, 4), data = little_endian(&header, 40, 4);
        assert_true((data == 2 * samples && riff == data + 36) ||
                    (data == UINT32_MAX && riff == UINT32_MAX));
    }
    assert_int_equal(wav_head_for(WAV_ENDLESS).data_bytes, UINT32_MAX);
}

struct ogg_reader {
    uint64_t pages, bytes, granule;
    unsigned flags; /* of the last page */
};

/* Takes the bytes, which must be whole pages that continue the stream. */
static void read_pages(struct ogg_reader *reader, GBytes *bytes)
{
    size_t size = 0, at = 0;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    while (at < size) {
        const uint8_t *page = data + at;
        assert_memory_equal(page, "OggS", 4);
        assert_int_equal(little_endian(page, 18, 4), reader->pages++);
        reader->flags = page[5];
        reader->granule = little_endian(page, 6, 8);
        at += 27 + page[26];
        for (size_t i = 0; i < page[26]; i++)
            at += page[27 + i];
    }
    assert_int_equal(at, size);
    reader->bytes += size;
    g_bytes_unref(bytes);
}

static void check_opus_stream(struct tuning tuning, double bits_per_s)
{
    struct error err;
    OggOpusEnc *opus = ogg_opus_create(&tuning, &err);
    GBytes *header = ogg_opus_head(opus);
    size_t size = 0;
    const char *bytes = g_bytes_get_data(header, &size);
    assert_memory_equal(bytes + 28, "OpusHead\x01\x01", 10);
    assert_int_equal(little_endian(bytes, 40, 4), SOUND_RATE_HZ);
    assert_non_null(memmem(bytes, size, "TITLE=145.5 MHz", 15));
    uint64_t pre_skip = little_endian(bytes, 38, 2), samples = 0;
    struct ogg_reader reader = {0};
    read_pages(&reader, header);

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct sound sound = {.count = 1917};
    for (int block = 0; block < 50; block++) {
        for (size_t i = 0; i < sound.count; i++)
            sound.samples[i] = (int16_t)g_rand_int_range(random, -9000, 9000);
        read_pages(&reader, ogg_opus_encode(opus, &sound));
        samples += sound.count;
        /* A live stream: the encoder holds back at most two of its frames of 20 ms. */
        assert_in_range(samples - reader.granule, 0, SOUND_RATE_HZ / 25);
    }
    read_pages(&reader, ogg_opus_finish(opus));
    assert_int_equal(reader.flags, 4); /* the end of the stream */
    assert_int_equal(reader.granule, pre_skip + samples);
    assert_near(8.0 * (double)reader.bytes * SOUND_RATE_HZ / (double)samples, bits_per_s,
                bits_per_s / 5);
    ope_encoder_destroy(opus);
}

static void opus_comes_promptly_in_whole_pages_with_the_exact_length(void **state G_GNUC_UNUSED)
{
    check_opus_stream((struct tuning){145.5e6, MODE_NFM, .high_hz = 8250}, 64e3);
    check_opus_stream((struct tuning){145.5e6, MODE_WFM, .high_hz = 100e3}, 96e3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wav_header_describes_16_bit_mono_at_48_khz),
        cmocka_unit_test(a_wav_length_never_wraps),
        cmocka_unit_test(opus_comes_promptly_in_whole_pages_with_the_exact_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
