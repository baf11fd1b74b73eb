/* Frames are decoded here as the manual tells a client to. */
#define ZLIB_CONST
#include <zlib.h>

#include "features/stream/encoder.h"
#include "unit/dsp/signals.h"

enum {
    BINS = 3001
};

static const struct frame_info info = {.first_sample = 0x123456789a,
                                       .ffts = 1ULL << 33,
                                       .time_s = 1.7e9 + 0.125,
                                       .duration_s = 0.25,
                                       .sample_rate_hz = 2.4e6,
                                       .noise_bandwidth_hz = 878.5,
                                       .gain_db = 19.7,
                                       .calibration_db = NAN,
                                       .bins = {5.8e9 + 0.5, 585.9375, BINS},
                                       .flags = FRAME_CLIPPING};

#define FIELD(frame, type, offset)                                                                 \
    (*(type *)memcpy(&(type){0}, (frame)->data + (offset), sizeof(type)))

static GByteArray *inflate_payload(const GByteArray *frame)
{
    uint32_t offset = FIELD(frame, uint32_t, 48);
    GByteArray *plain = g_byte_array_set_size(g_byte_array_new(), 8 * BINS);
    z_stream stream = {.next_in = frame->data + offset,
                       .avail_in = frame->len - offset,
                       .next_out = plain->data,
                       .avail_out = plain->len};
    assert_int_equal(inflateInit2(&stream, -15), Z_OK);
    assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
    assert_int_equal(stream.avail_in, 0);
    inflateEnd(&stream);
    return g_byte_array_set_size(plain, (guint)stream.total_out);
}

static void unpack(const uint8_t *symbols, const uint8_t **tail, float *dbfs)
{
    int estimate = 0, previous = 0;
    for (size_t i = 0; i < BINS; i++) {
        int value = estimate + 16 + (symbols[i] - 4) * 64;
        if (symbols[i] < 9) {
            estimate += (value - estimate + 4) >> 3;
        } else {
            const uint8_t *bytes = *tail;
            bool is_wide = bytes[0] == 0x80;
            value = 64 * (is_wide ? (int16_t)(bytes[1] | bytes[2] << 8)
                                  : (estimate >> 6) + (int8_t)bytes[0]);
            *tail += is_wide ? 3 : 1;
            if (i == 0 || abs(value - previous) <= 256)
                estimate = value;
        }
        previous = value;
        dbfs[i] = MAX((float)value / 128, -200);
    }
}

/* Sends two traces in both encodings, and returns the packed size. */
static guint round_trip(struct encoder *encoder, float power[2][BINS])
{
    float floats[2][BINS], unpacked[2][BINS];
    const GByteArray *frame =
        encoder_write_traces(encoder, ENCODING_F32, &info, 0, power[0], power[1]);
    assert_int_equal(frame->len, 76 + sizeof floats);
    memcpy(floats, frame->data + 76, sizeof floats);

    frame = encoder_write_traces(encoder, ENCODING_PACKED, &info, 0, power[0], power[1]);
    g_autoptr(GByteArray) plain = inflate_payload(frame);
    const uint8_t *tail = plain->data + 2 * BINS;
    for (size_t trace = 0; trace < 2; trace++) {
        unpack(plain->data + trace * BINS, &tail, unpacked[trace]);
        for (size_t i = 0; i < BINS; i++) {
            double right = power[trace][i] > 1e-20 ? fmin(to_db(power[trace][i]), 300) : -200;
            assert_near(floats[trace][i], right, 1e-4);
            assert_near(unpacked[trace][i], right, 0.255);
        }
    }
    assert_ptr_equal(tail, plain->data + plain->len);
    return frame->len;
}

static void levels_survive_jumps_of_any_size(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct encoder *encoder = encoder_create();
    float power[2][BINS];
    /* Those near 64 dB cross the limit of a tail's byte. */
    const double spreads_db[] = {0, 1, 3, 30, 66, 250};
    for (size_t spread = 0; spread < G_N_ELEMENTS(spreads_db); spread++) {
        for (size_t i = 0; i < BINS; i++) {
            power[0][i] =
                (float)from_db(-71.3 + spreads_db[spread] * g_rand_double_range(random, -1, 1));
            power[1][i] =
                (float)from_db(-190 + 0.16 * (double)i + (i % 7 ? 0 : spreads_db[spread]));
        }
        round_trip(encoder, power);
    }
    encoder_destroy(encoder);
}

static void extremes_are_clamped_and_do_not_wrap(void **state G_GNUC_UNUSED)
{
    const float extremes[] = {0, INFINITY, NAN, 3e38F, 1e-38F, -1, 1};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct encoder *encoder = encoder_create();
    float power[2][BINS];
    for (size_t i = 0; i < BINS; i++) {
        power[0][i] = extremes[g_rand_int(random) % G_N_ELEMENTS(extremes)];
        power[1][i] = extremes[i / 100 % G_N_ELEMENTS(extremes)];
    }
    round_trip(encoder, power);
    encoder_destroy(encoder);
}

static void averaged_noise_packs_into_under_3_bits_a_bin(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct encoder *encoder = encoder_create();
    float power[2][BINS];
    for (size_t i = 0; i < (size_t)2 * BINS; i++)
        power[i % 2][i / 2] = (float)from_db(-83 + creal(complex_noise(random)));
    assert_in_range(round_trip(encoder, power), 1, 2 * BINS * 3 / 8);
    encoder_destroy(encoder);
}

static void the_header_has_each_field_at_its_offset(void **state G_GNUC_UNUSED)
{
    struct encoder *encoder = encoder_create();
    const float peak[BINS] = {0.1F};
    const GByteArray *frame = encoder_write_traces(encoder, ENCODING_F32, &info, 77, NULL, peak);
    assert_memory_equal(frame->data, "\x01\x00\x02\x04", 4);
    assert_int_equal(FIELD(frame, uint32_t, 4), BINS);
    assert_near(FIELD(frame, double, 8), info.time_s, 0);
    assert_near(FIELD(frame, double, 16), info.bins.start_hz, 0);
    assert_near(FIELD(frame, double, 24), info.bins.bin_hz, 0);
    assert_int_equal(FIELD(frame, uint64_t, 32), info.first_sample);
    assert_int_equal(FIELD(frame, uint32_t, 40), UINT32_MAX);
    assert_int_equal(FIELD(frame, uint32_t, 44), 77);
    assert_int_equal(FIELD(frame, uint32_t, 48), 76);
    assert_near(FIELD(frame, float, 52), info.duration_s, 0);
    assert_near(FIELD(frame, float, 56), info.noise_bandwidth_hz, 0);
    assert_near(FIELD(frame, float, 60), info.sample_rate_hz, 0);
    assert_near(FIELD(frame, float, 64), 19.7, 1e-5);
    assert_true(isnan(FIELD(frame, float, 68)));
    assert_int_equal(FIELD(frame, uint32_t, 72), 0);
    assert_near(FIELD(frame, float, 76), -10, 1e-4);
    assert_int_equal(frame->len, 76 + sizeof peak);
    encoder_destroy(encoder);
}

static void merged_density_columns_keep_each_level_s_maximum(void **state G_GNUC_UNUSED)
{
    struct frame *density = frame_new_density(&(struct frame_info){.bins = {0, 1, 10}});
    memset(density->density, 0, (size_t)10 * DENSITY_LEVELS);
    const uint8_t shares[10] = {255, 255, 7, 9, 8, 0, 0, 200, 3, 255};
    for (size_t i = 0; i < 10; i++)
        density->density[i * DENSITY_LEVELS + 42] = shares[i];
    struct bins_selection columns = {.first = 2, .count = 7, .group = 3, .merged = {3, 3, 3}};
    struct encoder *encoder = encoder_create();
    const GByteArray *frame = encoder_write_density(encoder, density, &columns, 0);

    assert_memory_equal(frame->data, "\x01\x02\x00\x00\x03\x00\x00\x00", 8);
    assert_int_equal(FIELD(frame, uint32_t, 64), 160);
    assert_memory_equal(frame->data + 68, ((float[]){-150, 1, 2}), 12);
    g_autoptr(GByteArray) cells = inflate_payload(frame);
    const uint8_t right[3][DENSITY_LEVELS] = {{[42] = 9}, {[42] = 200}, {[42] = 3}};
    assert_int_equal(cells->len, sizeof right);
    assert_memory_equal(cells->data, right, sizeof right);
    encoder_destroy(encoder);
    frame_unref(density);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(levels_survive_jumps_of_any_size),
        cmocka_unit_test(extremes_are_clamped_and_do_not_wrap),
        cmocka_unit_test(averaged_noise_packs_into_under_3_bits_a_bin),
        cmocka_unit_test(the_header_has_each_field_at_its_offset),
        cmocka_unit_test(merged_density_columns_keep_each_level_s_maximum),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
