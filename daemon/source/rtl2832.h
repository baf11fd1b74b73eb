/* What an RTL2832U dongle can do, whether it is on USB or behind rtl_tcp. Pure functions. */
#pragma once

#include "source/backend.h"

#define RTL2832_CRYSTAL_HZ 28.8e6
/* An R82xx's oscillator runs at the frequency plus the IF, and under 27.66 MHz it lands far off
 * while reporting success. Narrow filters have an IF as low as 1.45 MHz; the widest, 4.57 MHz. */
#define RTL2832_NARROW_FILTER_LOWEST_HZ 26.3e6
#define RTL2832_BLOG_V4_LOWEST_HZ 500e3

/* Of 8 bits with half a step of dither, as any such converter has. */
#define EIGHT_BIT_NOISE_DBFS (-44.0)

/* The capabilities that all dongles share. */
void rtl2832_init_capabilities(struct capabilities *capabilities, const char *kind,
                               const char *name);
/* Adds the name, ranges and gains of `tuner`, an enum rtlsdr_tuner, to those. */
void rtl2832_add_tuner(struct capabilities *capabilities, uint32_t tuner);

/* Lists the gains of the tuner with that name, such as "R820T". False if there is none. */
bool rtl2832_list_gains(struct source_status *status, const char *tuner);
/* How far from the config's frequencies the tuner may land, with an exact crystal. */
double rtl2832_tuning_uncertainty_hz(const struct source_config *config);

/* A backend's `resolve`. */
bool rtl2832_resolve(const void *self, struct source_config *config, struct error *err);
