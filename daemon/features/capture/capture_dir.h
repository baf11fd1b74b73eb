/* One receiver's folder of captures, each named after its event, under a quota. A file is there
 * whole or not at all, and files of other names are left alone. Errors name no path. Any thread,
 * but only one may save and trim. */
#pragma once

#include "features/capture/iq_capture.h"

struct capture_dir_status {
    uint64_t count, bytes;
    uint64_t oldest_id, newest_id; /* 0 while it is empty */
};

struct capture_dir;

/* Blocks on the disk, and makes nothing before the first capture. The caller owns the result. */
struct capture_dir *capture_dir_open(const char *folder, double quota_bytes);
/* Accepts NULL. */
void capture_dir_destroy(struct capture_dir *dir);

/* These never block. */
void capture_dir_set_quota(struct capture_dir *dir, double quota_bytes);
struct capture_dir_status capture_dir_get_status(struct capture_dir *dir);
/* NULL if that event has no capture. The caller frees the result. */
char *capture_dir_name_of(struct capture_dir *dir, uint64_t id);

/* These block on the disk. */

/* Removes the oldest captures to make room. Fails as iq_capture_copy does. */
bool capture_dir_save(struct capture_dir *dir, uint64_t id, const struct iq_capture *capture,
                      enum iq_capture_container container, struct error *err);
/* Removes the oldest captures past the quota. */
void capture_dir_trim(struct capture_dir *dir);
/* Any text may be given as the name. */
bool capture_dir_fetch(struct capture_dir *dir, const char *name,
                       struct iq_capture_download *download, struct error *err);
