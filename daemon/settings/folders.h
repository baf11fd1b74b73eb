/* Where in the state directory each receiver keeps its history, events and captures:
 * receivers/ID/ORIGIN, so that the demo, stdin, each file and each site stay apart from a radio.
 * Any thread.
 */
#pragma once

#include <glib.h>

#include "base/error.h"

/* The source of a receiver that has stored data and no radio. It shares a radio's folder. */
#define FOLDERS_ARCHIVE_SOURCE "archive"

/* May not exist yet. The caller frees the result. */
char *folders_path(const char *state_dir, const char *id, const char *source);

/* Makes the receiver's folder, and has it shown from the next start even if no config names it.
 * Refuses an id that a config could not have. Blocks on the disk. */
bool folders_add_archive(const char *state_dir, const char *id, struct error *err);
/* The folder that the receiver shows as an archive: a radio's or an import's, else the newest that
 * another source left. NULL if it has no data. Blocks on the disk. The caller frees the result. */
char *folders_find_archive(const char *state_dir, const char *id);
/* The ids that have one, sorted. Blocks on the disk. The caller owns the result. */
GPtrArray *folders_list_archives(const char *state_dir);

/* Fails if another daemon has the directory. Otherwise it is this one's until *fd is closed. The
 * caller closes that either way, unless it is -1. An import needs no lock. */
bool folders_lock(const char *state_dir, int *fd, struct error *err);
