/* The built-in band plan and presets, by ITU region. Any thread. */
#pragma once

/* As bits, so that a row may hold in several. */
enum {
    REGION_1 = 1 << 0, /* Europe, Africa, the Middle East and northern Asia */
    REGION_2 = 1 << 1, /* the Americas */
    REGION_3 = 1 << 2, /* the rest of Asia, and Oceania */
};

struct allocation {
    const char *name; /* NULL ends a table */
    unsigned regions;
    double start_mhz, stop_mhz;
    const char *mode;     /* a listening mode; NULL where there is no one usual mode */
    double frequency_mhz; /* of a preset: where to start */
};

/* The first rises in frequency. */
extern const struct allocation allocations[], presets[];

/* 1, 2 or 3 for a name such as "Europe/Berlin"; 0 for one that names no place, such as "UTC". */
int region_of_time_zone(const char *name);
