#include "features/history/store/chunk_codec.h"
#include "features/history/store/quantize.h"
#include "support/unit.h"

static void any_codes_come_back_and_any_flipped_bit_is_noticed(void **state)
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

static void levels_past_the_scale_are_held_to_it(void **state)
{
    (void)state;
    assert_near(dequantize_db(quantize_power(0, 2)), -200, 0);
    assert_near(dequantize_db(quantize_power(NAN, 2)), -200, 0);
    assert_near(dequantize_db(quantize_power(1, 2)), 0, 0);
    assert_near(dequantize_db(quantize_power(INFINITY, 2)), 300, 0);
    assert_near(dequantize_db(quantize_db(-1e30F, 1)), -200, 0);
    assert_near(dequantize_db(quantize_db(-33.3F, 1)), -33.25, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_codes_come_back_and_any_flipped_bit_is_noticed),
        cmocka_unit_test(signals_that_come_and_go_take_little_room),
        cmocka_unit_test(levels_past_the_scale_are_held_to_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
