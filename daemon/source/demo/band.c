#include "source/demo/band.h"

#include <math.h>
#include <stdbool.h>

/* The spectrum is tiled with one set of signals, whose slots each tile shuffles. The tile
 * around the default frequency has them in the order of the table. */
#define TILE_HZ 2.4e6
#define HOME_TILE_START_HZ 98.8e6
#define SLOT_HZ 200e3
enum {
    SLOTS = 12
};

/* Time is never negative, so a cast rounds down, and is cheaper than floor(). */
static uint32_t whole(double x)
{
    return (uint32_t)(int64_t)x;
}

static float fraction(double x)
{
    return (float)(x - (double)(int64_t)x);
}

/* In [0, 1). */
static float uniform(uint32_t seed, uint32_t index)
{
    return (float)(demo_hash(seed, index) >> 8) * 0x1p-24F;
}

/* A sine to a thousandth, which is enough for audio. */
static float fast_sine(double cycles)
{
    float x = 1 - 2 * fraction(cycles);
    float parabola = 4 * x * (1 - fabsf(x));
    return parabola * (0.776F + 0.224F * fabsf(parabola));
}

/* From 0 to 1 without corners, which would splatter. */
static float smoothstep(float x)
{
    x = CLAMP(x, 0, 1);
    return x * x * (3 - 2 * x);
}

/* Smooth noise in (-1, 1) that takes a new value at each whole `step`. */
static inline float smooth_noise(uint32_t seed, double step)
{
    float from = uniform(seed, whole(step));
    float to = uniform(seed, whole(step) + 1);
    return 2 * (from + (to - from) * smoothstep(fraction(step))) - 1;
}

/* 1 for `length_s`, somewhere in each period. */
static float burst(uint32_t seed, double time_s, float period_s, float length_s, float edge_s)
{
    double periods = time_s / period_s;
    float since_s =
        fraction(periods) * period_s - uniform(seed, whole(periods)) * (period_s - length_s);
    return smoothstep(MIN(since_s, length_s - since_s) / edge_s);
}

/* Vowels on a pitch that glides, in phrases. Each pitch period rings two formants. */
static float voice(uint32_t seed, double time_s)
{
    float phrase = smoothstep(3.2F + 5 * smooth_noise(seed + 3, time_s * 1.9));
    float loudness = phrase * smoothstep(0.7F + smooth_noise(seed, time_s * 6));
    if (loudness == 0)
        return 0;
    float pitch_hz = 110 + (float)(seed % 90);
    float progress = fraction(time_s * pitch_hz + 2 * smooth_noise(seed + 1, time_s * 4) + 2);
    float since_s = progress / pitch_hz;
    float first_hz = 550 + 220 * smooth_noise(seed + 2, time_s * 5);
    float second_hz = 1550 + 600 * smooth_noise(seed + 4, time_s * 5);
    return loudness * (1 - progress) * (1 - progress) *
           (0.65F * fast_sine(first_hz * since_s) + 0.35F * fast_sine(second_hz * since_s));
}

static struct modulation broadcast_fm(uint32_t seed, double time_s)
{
    float beat = 1 - 0.55F * fraction(time_s * (1.5 + (seed % 8) * 0.1));
    float loudness = beat * (0.68F + 0.32F * smooth_noise(seed, time_s * 0.9));
    float music =
        0.6F * smooth_noise(seed + 1, time_s * 900) + 0.4F * smooth_noise(seed + 2, time_s * 7000);
    return (struct modulation){1, 68e3F * loudness * music + 6750 * fast_sine(time_s * 19e3)};
}

static float push_to_talk(uint32_t seed, double time_s)
{
    float period_s = 4 + (float)(seed % 5);
    return burst(seed, time_s, period_s, 0.55F * period_s, 0.005F);
}

static struct modulation narrow_fm(uint32_t seed, double time_s)
{
    float key = push_to_talk(seed, time_s);
    return (struct modulation){key, key > 0 ? 4000 * voice(seed, time_s) : 0};
}

/* Two people take turns, over a CTCSS tone, and then the channel rests. */
static struct modulation conversation(uint32_t seed, double time_s)
{
    enum {
        TURN_S = 5,
        TURNS = 4
    };
    uint32_t turn = whole(time_s / TURN_S);
    float length_s = 2.5F + 1.5F * uniform(seed, turn);
    float since_s = fraction(time_s / TURN_S) * TURN_S - 0.8F;
    float key = smoothstep(MIN(since_s, length_s - since_s) / 0.005F);
    if (key == 0 || turn % TURNS == TURNS - 1)
        return (struct modulation){0, 0};
    float speech = voice(seed + 45 * (turn % 2), time_s);
    return (struct modulation){key, 2500 * speech + 350 * fast_sine(time_s * 88.5)};
}

static struct modulation am(uint32_t seed, double time_s)
{
    float key = push_to_talk(seed, time_s);
    return (struct modulation){key > 0 ? key * (1 + 0.9F * voice(seed, time_s)) : 0, 0};
}

static struct modulation morse(uint32_t seed, double time_s)
{
    static const char keying[] = "=== = =   =   === ===   === === ===       "; /* DEMO */
    double dots = time_s * 8 + seed % 64;
    size_t length = sizeof keying - 1;
    float before = keying[whole(dots) % length] == '=';
    float now = keying[(whole(dots) + 1) % length] == '=';
    return (struct modulation){before + (now - before) * smoothstep(fraction(dots) * 16), 0};
}

/* Random bits, 0 or 1, with soft edges. */
static float bits(uint32_t seed, double symbols)
{
    float before = (float)(demo_hash(seed, whole(symbols)) & 1);
    float now = (float)(demo_hash(seed, whole(symbols) + 1) & 1);
    return before + (now - before) * smoothstep(fraction(symbols) * 2);
}

static struct modulation fsk(uint32_t seed, double time_s)
{
    float key = burst(seed, time_s, 1.3F, 0.3F, 0.001F);
    return (struct modulation){key, key > 0 ? 36e3F * (bits(seed, time_s * 2400) - 0.5F) : 0};
}

static struct modulation ook(uint32_t seed, double time_s)
{
    float key = burst(seed, time_s, 2.1F, 0.4F, 0.001F);
    return (struct modulation){key > 0 ? key * bits(seed, time_s * 2000) : 0, 0};
}

/* The 36 bits of a Nexus thermometer: id, battery and channel, 0.1 degrees C, ones, humidity. */
static uint64_t sensor_message(uint32_t seed, uint32_t number)
{
    uint64_t tenths = (uint64_t)(195 + 40 * smooth_noise(seed + 1, number / 12.0));
    uint64_t humidity = (uint64_t)(55 + 15 * smooth_noise(seed + 2, number / 20.0));
    return (uint64_t)(1 + seed % 254) << 28 | 0x8U << 24 | tenths << 12 | 0xfU << 8 | humidity;
}

/* Time counts in pulses of 0.5 ms. The gap after one is 2 for a zero, 4 for a one, and 8 between
 * the repeats. */
static struct modulation sensor(uint32_t seed, double time_s)
{
    enum {
        PERIOD_S = 10,
        BITS = 36,
        REPEATS = 6,
        SYNC = 9
    };
    float at = (fraction(time_s / PERIOD_S) * PERIOD_S - 1.5F) / 0.5e-3F;
    if (at < 0 || at > REPEATS * (SYNC + 5 * BITS) + 2)
        return (struct modulation){0, 0};
    uint64_t message = sensor_message(seed, whole(time_s / PERIOD_S));
    float length = (float)(SYNC + 3 * BITS + 2 * __builtin_popcountll(message));
    if (at > REPEATS * length + 2)
        return (struct modulation){0, 0};
    at = fmodf(at, length);
    float step = SYNC;
    for (int bit = BITS - 1; bit >= 0 && at >= step; bit--) {
        at -= step;
        step = message >> bit & 1 ? 5 : 3;
    }
    return (struct modulation){smoothstep(MIN(at, 1.2F - at) / 0.2F), 0};
}

static struct modulation chirp(uint32_t seed, double time_s)
{
    float progress = fraction(time_s / 2.5 + uniform(seed, 0));
    return (struct modulation){smoothstep(MIN(progress - 0.002F, 0.998F - progress) * 50),
                               170e3F * (progress - 0.5F)};
}

static struct modulation hopper(uint32_t seed, double time_s)
{
    double hops = time_s * 8;
    float progress = fraction(hops);
    float channel = (float)(demo_hash(seed, whole(hops)) % 9) - 4;
    float key = smoothstep(MIN(progress - 0.02F, 0.98F - progress) * 50);
    return (struct modulation){key, 20e3F * channel + 4000 * (bits(seed, time_s * 2400) - 0.5F)};
}

static struct modulation carrier(uint32_t seed, double time_s)
{
    (void)seed;
    (void)time_s;
    return (struct modulation){1, 0};
}

static struct modulation drifting_carrier(uint32_t seed, double time_s)
{
    return (struct modulation){0.7F + 0.3F * smooth_noise(seed, time_s),
                               25e3F * smooth_noise(~seed, time_s / 4)};
}

/* A new random level at each update makes a steady hump of noise. */
static struct modulation wideband(uint32_t seed, double time_s)
{
    return (struct modulation){3.4F * (uniform(seed, whole(time_s * 1e6)) - 0.5F), 0};
}

static struct modulation rare_burst(uint32_t seed, double time_s)
{
    return (struct modulation){burst(seed, time_s, 2, 0.004F, 0.0005F), 0};
}

static const struct signal_spec {
    unsigned slot;
    double offset_hz; /* from the slot's centre */
    double level_dbfs;
    double update_hz;
    struct modulation (*modulate)(uint32_t seed, double time_s);
} signals[] = {
    {0, 0, -46, 2e3, chirp},
    {1, 0, -22, 50e3, broadcast_fm},
    {2, -50e3, -36, 16e3, conversation},
    {2, 0, -47, 16e3, narrow_fm},
    {2, 62.5e3, -40, 16e3, narrow_fm},
    {3, 0, -36, 12e3, hopper},
    {4, 0, -36, 100e3, wideband},
    {4, 20e3, -42, 8e3, rare_burst},
    {5, -50e3, -42, 2e3, morse},
    {5, 30e3, -34, 24e3, fsk},
    {6, -50e3, -44, 100, carrier},
    {6, -50e3 + 20, -47, 100, carrier},
    {6, 40e3, -36, 24e3, ook},
    {7, 0, -19, 50e3, broadcast_fm},
    {8, -50e3, -38, 24e3, am},
    {8, 25e3, -45, 24e3, am},
    {9, -30e3, -54, 1e3, drifting_carrier},
    {9, 55e3, -42, 24e3, fsk},
    {10, 0, -30, 50e3, broadcast_fm},
    {11, -50e3, -41, 16e3, narrow_fm},
    {11, 10e3, -52, 2e3, morse},
    {8, 80e3, -32, 24e3, sensor},
};

static struct emitter place_emitter(const struct signal_spec *signal_spec, int64_t tile)
{
    static const unsigned strides[] = {1, 5, 7, 11}; /* those that visit every slot */
    uint32_t shuffle = demo_hash(0, (uint32_t)tile); /* 0 for the home tile */
    unsigned slot = (signal_spec->slot * strides[shuffle % 4] + shuffle / 4 % SLOTS) % SLOTS;
    double attenuation_db = tile == 0 ? 0 : -9 * uniform(shuffle, slot);
    return (struct emitter){
        .frequency_hz = HOME_TILE_START_HZ + (double)tile * TILE_HZ + (slot + 0.5) * SLOT_HZ +
                        signal_spec->offset_hz,
        .amplitude = pow(10, (signal_spec->level_dbfs + attenuation_db) / 20),
        .update_hz = signal_spec->update_hz,
        .seed = demo_hash(shuffle, (uint32_t)(signal_spec - signals) + 1),
        .modulate = signal_spec->modulate,
    };
}

GArray *demo_band_list_emitters(double low_hz, double high_hz)
{
    GArray *emitters = g_array_new(FALSE, FALSE, sizeof(struct emitter));
    int64_t first = (int64_t)floor((low_hz - HOME_TILE_START_HZ) / TILE_HZ);
    int64_t last = (int64_t)floor((high_hz - HOME_TILE_START_HZ) / TILE_HZ);
    for (int64_t tile = first; tile <= last; tile++) {
        for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
            struct emitter emitter = place_emitter(&signals[i], tile);
            if (emitter.frequency_hz > low_hz - SLOT_HZ / 2 &&
                emitter.frequency_hz < high_hz + SLOT_HZ / 2)
                g_array_append_val(emitters, emitter);
        }
    }
    return emitters;
}
