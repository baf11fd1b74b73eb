/* One dongle and what it hears, from a line of words such as "serial=1 tone=100.3e6:-20".
 *
 * build/libdongle.so stands in for libusb under any program that uses librtlsdr:
 *
 *     LD_PRELOAD=build/libdongle.so DONGLE="tone=100.3e6:-20" build/spectrumd
 *
 * DONGLE has a line for each dongle, or `;` between them. To change them during a run, set
 * DONGLE_DIR to a folder and rename a new file to `dongles` there; a dongle whose line goes is
 * unplugged. Each reports its tuning, bias tee and count of opens in SERIAL.json. Under
 * AddressSanitizer, set ASAN_OPTIONS=verify_asan_link_order=0. The AGC takes a step every 17 ms,
 * and all waiting transfers share 16 MiB, as under Linux.
 *
 *   serial=TEXT          00000001 by default
 *   port=N               on bus 1; by default each new dongle takes the next
 *   tone=HZ:DBFS         a carrier; the level holds at 29.7 dB of gain, and in direct sampling
 *   tone=HZ:DBFS:LENGTH_S:PERIOD_S:COUNT
 *                        bursts, timed from when the number of tones last changed
 *   noise_dbfs=N         the antenna's, in the whole band; -35 by default. The converter adds -44.
 *   dither=N             the converter's noise in steps; 0.5 by default
 *   mean_byte=N          the DC offset; 127.4 by default
 *   ppm=N                the crystal's error
 *   roll_off=1           the filter droops over the outer 10 % at each edge
 *   wandering_dc=N       the DC offset swings by N with the tuning, as behind a zero-IF tuner
 *   settle_ms=N          hears the old frequency for that long after a retune
 *   blog_v4=1            the V4's strings, tuner, crystal and upconverter; 2 for a V4L
 *   fc0012=1             that tuner instead; it reports a few of its gains, and hears only noise
 *   hole_from_hz=N, hole_to_hz=N
 *                        the R82xx's PLL never locks with its oscillator between these
 *   warm_above_hz=N      above that it locks only when it comes from up to a tenth lower
 *   open_error=N         -3 for no permission, -6 for busy
 *   submit_error=N       refuses to start a transfer: -4 as if unplugged, -11 for no memory
 *   no_tuner=1           the tuner does not answer
 *   wedged=1             stays on the bus, but every request fails, even for its serial
 *   bounce_at=N          drops off the bus at its Nth control transfer, and is back at once
 *   stall=1              sends nothing
 *   stall_opens=N        sends nothing until it has been opened more than N times
 *   lose=N               drops samples until it has dropped N in all
 *   control_delay_ms=N   slows each control transfer; 300 times out
 *   reader_delay_ms=N    slows each collection of blocks */
#pragma once

#include <stddef.h>

enum {
    SCENE_MAX_TONES = 16
};

struct tone {
    double frequency_hz, level_dbfs;
    double length_s, period_s, count; /* of bursts; 0 for a steady tone */
};

struct scene {
    char serial[64];
    struct tone tones[SCENE_MAX_TONES];
    size_t tone_count;
    double noise_dbfs, dither, mean_byte, ppm, blog_v4;
    double roll_off, settle_ms, wandering_dc;
    double open_error, submit_error, control_delay_ms, reader_delay_ms, stall, stall_opens, lose;
    double bounce_at, no_tuner, wedged;
    double port, fc0012, hole_from_hz, hole_to_hz, warm_above_hz;
};

/* Aborts on a word that it does not know, so that a typo cannot pass a test. */
void scene_parse(struct scene *scene, const char *line);
