/* What a transmission is, as far as its samples tell. Plain data, for any thread. */
#pragma once

#include <cJSON.h>
#include <stdbool.h>
#include <stdint.h>

/* Values are stored, so new ones go last. */
enum modulation_kind {
    MODULATION_NONE, /* it was not analysed */
    MODULATION_UNKNOWN,
    MODULATION_OOK,
    MODULATION_FSK,
    MODULATION_PSK,
    MODULATION_AM,
    MODULATION_FM,
    MODULATION_CHIRP,
    MODULATION_CARRIER,
    MODULATION_NOISE,
};

enum coding {
    CODING_NONE,
    CODING_PWM,
    CODING_PPM,
    CODING_MANCHESTER, /* biphase too */
    CODING_NRZ,        /* return-to-zero too */
};

/* Names by value, NULL-terminated. The first is "": use the list from [1] on for choices. */
extern const char *const modulation_names[];
extern const char *const coding_names[];

enum {
    FINDINGS_MAX_WIDTHS = 6,
    FINDINGS_FLEX_BYTES = 96,
};

/* Zero means "does not apply, or is not known" in every field, so {0} is "not analysed". */
struct findings {
    enum modulation_kind modulation;
    enum coding coding;    /* OOK and FSK of two levels */
    double symbol_rate_hz; /* FSK and PSK */
    double deviation_hz;   /* FSK: half the distance between the outer tones */
    uint8_t levels;        /* FSK: tones. PSK: phases. */
    /* At the antenna: the carrier, or the middle between the outer tones. Unlike the middle of
     * an event's band, it does not move with the level or the data. */
    double carrier_hz;
    /* OOK: the distinct widths, ascending. With too many, the rarest are left out. */
    uint8_t pulse_width_count, gap_width_count;
    float pulse_widths_s[FINDINGS_MAX_WIDTHS], gap_widths_s[FINDINGS_MAX_WIDTHS];
    char flex[FINDINGS_FLEX_BYTES]; /* OOK and FSK: the argument of `rtl_433 -X` */
};

/* Adds {modulation, coding, symbol_rate_hz, deviation_hz, levels, carrier_hz, pulse_widths_s,
 * gap_widths_s, rtl_433_flex}, each null where it is zero. */
void findings_add_to_json(const struct findings *findings, cJSON *object);
/* The reverse, for text that was stored or came from a site. What is missing or malformed
 * becomes zero. */
struct findings findings_from_json(const cJSON *object);

/* MODULATION_NONE or CODING_NONE for NULL and for any other name. Letter case is ignored. */
enum modulation_kind modulation_from_name(const char *name);
enum coding coding_from_name(const char *name);
