/* A receiver's notes, in notes.db in its folder. Any thread; every call may block on the disk. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "base/error.h"

enum {
    NOTES_MAX = 2000, /* for each receiver */
    NOTE_MAX_CHARACTERS = 200,
};

struct note {
    int64_t id; /* never used twice */
    double time_s;
    double frequency_hz; /* NAN for the whole band */
    char text[4 * NOTE_MAX_CHARACTERS + 1];
};

/* The fields that a change sets, as bits. */
enum {
    NOTE_TIME = 1 << 0,
    NOTE_FREQUENCY = 1 << 1,
    NOTE_TEXT = 1 << 2,
};

/* The ends are inclusive, and may be infinite. A note for the whole band is in every range. */
struct note_filter {
    double from_s, to_s, start_hz, stop_hz;
};

/* An array of struct note, oldest first. The caller owns it. */
GArray *notes_read(const char *folder, struct note_filter filter, struct error *err);

/* Each leaves in `note` what is, or was, stored. A change is on disk when the call returns. */
bool notes_add(const char *folder, struct note *note, struct error *err);
bool notes_change(const char *folder, struct note *note, unsigned fields, struct error *err);
bool notes_delete(const char *folder, struct note *note, struct error *err);
