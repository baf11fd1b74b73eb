/* Where in the state directory each receiver keeps its history, events and captures:
 * receivers/ID/ORIGIN, so that the demo, stdin and each file stay apart from a radio. Any thread.
 */
#pragma once

#include <glib.h>

#include "base/error.h"

/* The source of a receiver that has imported data and no radio. It shares a radio's folder. */
#define FOLDERS_ARCHIVE_SOURCE "archive"

/* May not exist yet. The caller frees the result. */
char *folders_path(const char *state_dir, const char *id, const char *source);

/* Makes the receiver's folder, and has it shown from the next start even if no config names it.
 * Refuses an id that a config could not have. Blocks on the disk. */
bool folders_add_archive(const char *state_dir, const char *id, struct error *err);
/* Those ids, sorted. Blocks on the disk. The caller owns the result. */
GPtrArray *folders_list_archives(const char *state_dir);
