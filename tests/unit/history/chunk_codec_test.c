#include "features/history/store/chunk_codec.h"

#include <zstd.h>

#include "features/history/store/quantize.h"
#include "support/unit.h"

static void any_levels_come_back_and_any_flipped_bit_is_noticed(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct chunk_codec *codec = chunk_codec_create();
    for (int round = 0; round < 60; round++) {
        size_t rows = (size_t)g_rand_int_range(random, 1, TILE_ROWS + 1);
        size_t bins = round < 2 ? STRIP_BINS : (size_t)g_rand_int_range(random, 1, 300);
        int step = 1 + round % 2, spread = round % 3 ? 8 : QUANTIZE_MAX / step;
        g_autofree uint16_t *levels = g_new(uint16_t, rows * bins);
        g_autofree uint16_t *back = g_new(uint16_t, rows * bins);
        for (size_t i = 0; i < rows * bins; i++)
            levels[i] =
                (uint16_t)((QUANTIZE_MAX / step - g_rand_int_range(random, 0, spread + 1)) * step);

        size_t bytes = 0;
        g_autofree uint8_t *blob =
            g_bytes_unref_to_data(chunk_encode_trace(codec, levels, rows, bins), &bytes);
        assert_true(chunk_decode_trace(codec, blob, bytes, rows, bins, back));
        assert_memory_equal(levels, back, rows * bins * sizeof *levels);
        assert_false(chunk_decode_trace(codec, blob, bytes - 1, rows, bins, back));
        blob[g_rand_int_range(random, 0, (int)bytes)] ^= 2;
        if (chunk_decode_trace(codec, blob, bytes, rows, bins, back)) /* an unused bit */
            assert_memory_equal(levels, back, rows * bins * sizeof *levels);
    }
    chunk_codec_destroy(codec);
}

static void signals_that_come_and_go_take_little_room(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    size_t cells = TILE_ROWS * STRIP_BINS, bytes = 0;
    g_autofree uint16_t *levels = g_new(uint16_t, cells);
    g_autofree uint16_t *back = g_new(uint16_t, cells);
    for (size_t i = 0, level = 0; i < cells; i++) {
        level = i % 16 ? level : 400 + 2 * (size_t)g_rand_int_range(random, 0, 64);
        levels[i] = (uint16_t)(level + 2 * g_rand_boolean(random));
    }
    struct chunk_codec *codec = chunk_codec_create();
    g_autofree uint8_t *blob =
        g_bytes_unref_to_data(chunk_encode_trace(codec, levels, TILE_ROWS, STRIP_BINS), &bytes);
    assert_in_range(bytes, 1, cells * 3 / 8); /* 6 bits a cell, were each taken alone */
    assert_true(chunk_decode_trace(codec, blob, bytes, TILE_ROWS, STRIP_BINS, back));
    assert_memory_equal(levels, back, cells * sizeof *levels);
    chunk_codec_destroy(codec);
}

static void times_come_back_and_impossible_ones_are_refused(void **state)
{
    (void)state;
    const struct row_time good[] = {{-5, 1, 0.25F}, {1788480000, 86400, 86400}};
    const struct row_time bad[] = {{INT64_MAX, 1, 1}, {0, 0, 1}, {0, 1, 0}, {0, 1, NAN}};
    struct row_time back[TILE_ROWS];
    struct chunk_codec *codec = chunk_codec_create();
    size_t bytes = 0;
    g_autofree void *blob = g_bytes_unref_to_data(chunk_encode_times(codec, good, 2), &bytes);
    assert_int_equal(chunk_decode_times(codec, blob, bytes, back), 2);
    assert_memory_equal(back, good, sizeof good);
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        g_autofree void *other =
            g_bytes_unref_to_data(chunk_encode_times(codec, &bad[i], 1), &bytes);
        assert_int_equal(chunk_decode_times(codec, other, bytes, back), 0);
    }
    chunk_codec_destroy(codec);
}

/* Two rows of two bins, following the header. */
static void the_documented_layout_decodes(void **state)
{
    (void)state;
    /* Baselines 200 and 199; offsets 0 and 1; residuals 5, -1 and -2, 0, as zigzag numbers. */
    const uint8_t raw[] = {3, 144, 1, 0, 2, 10, 1, 3, 0, 1, 0, 0, 0, 0, 0, 0, 0};
    const uint16_t expected[] = {2 * 205, 2 * (199 + 5 - 1), 2 * (201 - 2), 2 * 200};
    uint8_t blob[128];
    uint16_t levels[4];
    size_t bytes = ZSTD_compress(blob, sizeof blob, raw, sizeof raw, 1);
    struct chunk_codec *codec = chunk_codec_create();
    assert_true(chunk_decode_trace(codec, blob, bytes, 2, 2, levels));
    assert_memory_equal(levels, expected, sizeof expected);
    assert_false(chunk_decode_trace(codec, blob, bytes, 1, 2, levels));
    chunk_codec_destroy(codec);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_levels_come_back_and_any_flipped_bit_is_noticed),
        cmocka_unit_test(signals_that_come_and_go_take_little_room),
        cmocka_unit_test(times_come_back_and_impossible_ones_are_refused),
        cmocka_unit_test(the_documented_layout_decodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
