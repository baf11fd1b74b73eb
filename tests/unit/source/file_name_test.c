#include "source/file/file_name.h"

#include "support/unit.h"

#define NONE NAN

struct example {
    const char *path;
    enum iq_format format;
    double frequency_hz, sample_rate_hz;
};

static bool same(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

static void check(const struct example *examples, double known_rate_hz)
{
    for (const struct example *example = examples; example->path; example++) {
        struct name_labels named = file_name_read(example->path, known_rate_hz);
        struct example got = {NULL, encoding_format(&named.encoding), named.frequency_hz.value,
                              named.sample_rate_hz.value};
        if (got.format != example->format || !same(got.frequency_hz, example->frequency_hz) ||
            !same(got.sample_rate_hz, example->sample_rate_hz))
            fail_msg("%s reads as %s, %.1f Hz, %.1f S/s", example->path,
                     iq_format_names[got.format], got.frequency_hz, got.sample_rate_hz);
    }
}

static void reads_what_recorders_write(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"g001_433.92M_250k.cu8", IQ_CU8, 433.92e6, 250e3},
        {"g017_868.3M_1024k.cs16", IQ_CS16, 868.3e6, 1024e3},
        {"gqrx_20240131_235959_145500000_1800000_fc.raw", IQ_CF32, 145.5e6, 1.8e6},
        {"gqrx_20240131_235959_10489550001_48000_fc.sigmf-data", IQ_CF32, 10489550001, 48e3},
        {"baseband_137100000Hz_12-30-01_02-03-2024.wav", IQ_UNKNOWN, 137.1e6, NONE},
        {"SDRSharp_20240302_123001Z_96300000Hz_IQ.wav", IQ_UNKNOWN, 96.3e6, NONE},
        {"SDRSharp_20140302_123001Z_7100kHz_IQ.wav", IQ_UNKNOWN, 7.1e6, NONE},
        {"RTL-SDR-20240302_123001-433_92MHz-1MSps-200KHz.complex16u", IQ_CU8, 433.92e6, 1e6},
        {"LimeSDR-20240302_123001-1_09GHz-2MSps-2MHz.complex32s", IQ_CS16, 1.09e9, 2e6},
        {"HDSDR_20240302_123001Z_7100kHz_RF.wav", IQ_UNKNOWN, 7.1e6, NONE},
        {"SDRuno_20240302_123001Z_14200kHz.wav", IQ_UNKNOWN, 14.2e6, NONE},
        {"SDRconnect_IQ_20250520_164031_137110000HZ.wav", IQ_UNKNOWN, 137.11e6, NONE},
        {"02-Mar-2024 123001.000 401.774MHz.wav", IQ_UNKNOWN, 401.774e6, NONE},
        {"HackRF_20240302_123001Z_915000kHz_IQ.wav", IQ_UNKNOWN, 915e6, NONE},
        {"AirSpy_20240302_123001Z_145800kHz_IQ.wav", IQ_UNKNOWN, 145.8e6, NONE},
        {"20240302T123001Z_77500_iq.wav", IQ_UNKNOWN, 77.5e3, NONE},
        {"kiwi.local_2024-03-02T12_30_01Z_7100.50_iq.wav", IQ_UNKNOWN, 7100.5e3, NONE},
        {"2023-08-05_08-02-00-250_6000000SPS_6000000Hz.u8", IQ_CU8, 6e6, 6e6},
        {"name-f4.342500e+08-s2.000000e+06-t20200916152347.cfile", IQ_CF32, 434.25e6, 2e6},
        {"iq_pcm16_ch1_cf900000_sr2000000_dt20260516-043013z.raw", IQ_CS16, 900e3, 2e6},
        {"2024-03-02-12-30-01_hackrf_100000000Hz_4000000Sps.iq", IQ_CS8, 100e6, 4e6},
        {"2024-03-02-12-30-01_rtlsdr_100000000Hz_1000000Sps.iq", IQ_CU8, 100e6, 1e6},
        {0},
    };
    check(examples, NAN);
}

static void reads_what_people_type(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"G001_433.92M_250K.CU8", IQ_CU8, 433.92e6, 250e3},
        {"250k-1.09GHz.cfile", IQ_CF32, 1.09e9, 250e3},
        {"key fob 433,92 MHz 2.4 Msps (1).cs8", IQ_CS8, 433.92e6, 2.4e6},
        {"tone_cs16_48000sps.raw", IQ_CS16, NONE, 48e3},
        {"cs16_to_cu8.cf32", IQ_CF32, NONE, NONE},
        {"g001_433.92m_250k.data", IQ_CU8, 433.92e6, 250e3},
        {"a_433.92M_250k_10m.cs16", IQ_CS16, 433.92e6, 250e3},
        {"2m_145.5MHz_250kHz_250k_4G.cu8", IQ_CU8, 145.5e6, 250e3},
        {"a_433M92_2M4.cu8", IQ_CU8, 433.92e6, 2.4e6},
        {"a_2M048_7M1.cu8", IQ_CU8, 7.1e6, 2.048e6},
        {"a_1M84_44k1.cu8", IQ_CU8, 1.84e6, 44.1e3},
        {"a_100M_2m4sps.cu8", IQ_CU8, 100e6, 2.4e6},
        {"x.433.92M.250k.complex16s", IQ_CS8, 433.92e6, 250e3},
        {"caf\xe9_250k.complex", IQ_CF32, NONE, 250e3},
        {0},
    };
    check(examples, NAN);
}

static void guesses_nothing(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"rf-433.000.raw", IQ_UNKNOWN, NONE, NONE},
        {"modes1.bin", IQ_UNKNOWN, NONE, NONE},
        {"/433M/250k.cu8/x.iq", IQ_UNKNOWN, NONE, NONE},
        {"data_complex.raw", IQ_UNKNOWN, NONE, NONE},
        {"5min_3km_f433.92M_bw200k.cu8", IQ_CU8, NONE, NONE},
        {"x_1,024k.cu8", IQ_CU8, NONE, NONE},
        {"x_1.2.3k.cu8", IQ_CU8, NONE, NONE},
        {"x_2.4M.cu8", IQ_CU8, 2.4e6, NONE},
        {"a_433M_868M_250k_1000k.cu8", IQ_CU8, NONE, NONE},
        {"40m_band.cu8", IQ_CU8, NONE, NONE},
        {"cs16_to_cu8.raw", IQ_UNKNOWN, NONE, NONE},
        {"x.f32", IQ_UNKNOWN, NONE, NONE},
        {"", IQ_UNKNOWN, NONE, NONE},
        {0},
    };
    check(examples, NAN);
}

static void a_rate_in_mega_is_no_frequency(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"x_2.4M.cu8", IQ_CU8, NONE, NONE},
        {"x_433.92M_2.4M.cu8", IQ_CU8, 433.92e6, NONE},
        {"x_2.4M_2400k.cu8", IQ_CU8, 2.4e6, 2.4e6},
        {"baseband_2400000Hz_12-30-01_02-03-2024.wav", IQ_UNKNOWN, 2.4e6, NONE},
        {0},
    };
    check(examples, 2.4e6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_what_recorders_write),
        cmocka_unit_test(reads_what_people_type),
        cmocka_unit_test(guesses_nothing),
        cmocka_unit_test(a_rate_in_mega_is_no_frequency),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
