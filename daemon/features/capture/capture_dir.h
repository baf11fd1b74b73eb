/* One receiver's folder of captures, each named after its event, under a quota. A file is there
 * whole or not at all, and files of other names are left alone. Errors name no path. Any thread,
 * but only one may save and trim. */
#pragma once

#include "features/capture/segment_file.h"

struct shelf_status {
    uint64_t count, bytes;
    uint64_t oldest_id, newest_id; /* 0 while it is empty */
};

struct shelf;

/* Blocks on the disk, and makes nothing before the first capture. The caller owns the result. */
struct shelf *shelf_open(const char *folder, double quota_bytes);
/* Accepts NULL. */
void shelf_destroy(struct shelf *shelf);

/* These never block. */
void shelf_set_quota(struct shelf *shelf, double quota_bytes);
struct shelf_status shelf_get_status(struct shelf *shelf);
/* NULL if that event has no capture. The caller frees the result. */
char *shelf_name_of(struct shelf *shelf, uint64_t id);

/* These block on the disk. */

/* Removes the oldest captures to make room. Fails as clip_pour does. */
bool shelf_save(struct shelf *shelf, uint64_t id, const struct clip *clip,
                enum clip_container container, struct error *err);
/* Removes the oldest captures past the quota. */
void shelf_trim(struct shelf *shelf);
/* Any text may be given as the name. */
bool shelf_fetch(struct shelf *shelf, const char *name, struct clip_download *download,
                 struct error *err);
