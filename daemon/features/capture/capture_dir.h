/* One receiver's folder of numbered captures, under a quota. A file is there whole or not at all,
 * and files of other names are left alone. Errors name no path. Any thread.
 *
 * Past the quota the oldest are removed, but first those of an hour that holds over a quarter of
 * it. */
#pragma once

#include "features/capture/iq_capture.h"

struct capture_dir_status {
    uint64_t count, bytes;
    uint64_t unfinished_bytes; /* of the files being written, which take room too */
    uint64_t oldest, newest;   /* numbers; 0 while it is empty */
    double quota_bytes;        /* with INFINITY, no file is removed however many there are */
};

struct capture_dir;

/* Blocks on the disk, and makes nothing before the first capture. The caller owns the result. */
struct capture_dir *capture_dir_open(const char *folder, double quota_bytes);
/* Destroy its files first. Accepts NULL. */
void capture_dir_destroy(struct capture_dir *dir);

/* These never block. */
void capture_dir_set_quota(struct capture_dir *dir, double quota_bytes);
struct capture_dir_status capture_dir_get_status(struct capture_dir *dir);
/* NULL if there is no such capture. The caller frees the result. */
char *capture_dir_name_of(struct capture_dir *dir, uint64_t number);

/* These block on the disk. */

/* Removes captures past the quota. */
void capture_dir_trim(struct capture_dir *dir);
/* Any text may be given as the name. */
bool capture_dir_fetch(struct capture_dir *dir, const char *name,
                       struct iq_capture_download *download, struct error *err);

/* Recordings of sound, named vNUMBER_*.opus, share the folder and its quota. Another feature
 * numbers and writes them, and `oldest` and `newest` leave them out. */

const char *capture_dir_folder(const struct capture_dir *dir);
/* The caller owns the result. */
GPtrArray *capture_dir_list_recordings(struct capture_dir *dir);
/* -1 if there is no such file. Never blocks. */
int64_t capture_dir_size_of(struct capture_dir *dir, const char *name);
/* Adds to `unfinished_bytes`, or takes from them, and makes room. Fails with errno set. */
bool capture_dir_reserve(struct capture_dir *dir, int64_t bytes);
/* Takes a finished file under the quota, in place of any of its number. */
void capture_dir_adopt(struct capture_dir *dir, const char *name);

/* A capture that is being written. One thread at a time for each. */
struct capture_file;

/* Does not touch the disk yet. The caller owns the result. */
struct capture_file *capture_file_create(struct capture_dir *dir,
                                         enum iq_capture_container container);
/* Drops it unless it was finished. Accepts NULL. */
void capture_file_destroy(struct capture_file *file);
/* Makes room for the samples, and adds them. Fails as iq_capture_copy does, and then adds nothing.
 */
bool capture_file_append(struct capture_file *file, const struct iq_capture *piece,
                         struct error *err);
/* Puts it in the folder, with the notes and texts of `about`. ERROR_NOT_FOUND if it has no sample
 * of any note. */
bool capture_file_finish(struct capture_file *file, uint64_t number, const struct iq_capture *about,
                         struct error *err);
