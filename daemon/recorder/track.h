/* The history of one receiver: takes its frames, and hands rows to a scribe. Loop thread. */
#pragma once

#include "api/station.h"
#include "history/scribe.h"

struct track;

/* For the receiver at that index. The caller owns the result. */
struct track *track_create(struct station *station, size_t index, struct error *err);
/* Puts everything on disk, which blocks. */
void track_destroy(struct track *track);

const char *track_id(const struct track *track);
const char *track_folder(const struct track *track);
bool track_is_on(const struct track *track);
int64_t track_quota_bytes(const struct track *track);
struct scribe_status track_status(const struct track *track);
/* The rows that may not be on disk yet, up to the last frame. The caller owns the result. */
GPtrArray *track_recent(const struct track *track);
