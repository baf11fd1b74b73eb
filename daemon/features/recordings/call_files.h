/* The recordings in a receiver's folder of captures. Their names are the only index:
 *
 *   v12_20270101T104314.123Z_145.50001M_nfm_3.21s.opus
 *
 * That is a number, the call's start, its carrier, its mode and its length without the margins. A
 * file that is being written has no length in its name yet. Errors name no path. Any thread. */
#pragma once

#include "features/audio/demod/tuning.h"
#include "features/capture/capture_dir.h"

struct call_place;

struct saved_call {
    uint64_t number;
    double time_s, duration_s;
    double frequency_hz;
    enum mode mode;
    uint64_t bytes;
    char name[96];
};

/* Whether an event lies on the channel of a call, and within its time. */
bool saved_call_matches(const struct saved_call *call, const struct call_place *place);

struct call_files;

/* Blocks on the disk, and finishes the files that a crash has left. Borrows the folder. The caller
 * owns the result. */
struct call_files *call_files_open(struct capture_dir *dir);
/* Finish or remove its files first. Accepts NULL. */
void call_files_destroy(struct call_files *files);

/* These two never block. The first is as call_recorder_find, and returns about how many
 * seconds of the event those files hold. */
double call_files_find(struct call_files *files, const struct call_place *place, GPtrArray *names);
/* Gives struct saved_call by time, for those that start in that half-open span. The caller owns the
 * result. */
GArray *call_files_list(struct call_files *files, double from_s, double to_s);

/* A file that is being written, which can be played as far as it goes. One thread at a time for
 * each; all block on the disk. */
struct call_file;

struct call_file *call_file_create(struct call_files *files, const struct tuning *tuning,
                                   double time_s, struct error *err);
/* NULL for `samples` writes silence. */
bool call_file_write(struct call_file *file, const int16_t *samples, size_t count,
                     struct error *err);
/* Both free the file. The first takes the call's times, frequency and mode, and returns whether the
 * file is kept: after a failure to write, it is kept as far as it goes. The second accepts NULL. */
bool call_file_finish(struct call_file *file, const struct saved_call *call, struct error *err);
void call_file_remove(struct call_file *file);
