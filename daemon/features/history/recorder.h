/* The history of one receiver: takes its frames, and hands rows to a scribe. Loop thread. */
#pragma once

#include "app/dispatcher.h"
#include "features/history/store/writer.h"

struct history_settings {
    bool history;
    double history_quota_mb;
};

extern const struct setting_group history_setting_group;

struct journal;

/* The caller owns the result. */
struct journal *journal_create(struct dispatcher *dispatcher, struct error *err);
/* Puts everything on disk, which blocks. */
void journal_destroy(struct journal *journal);

const char *journal_id(const struct journal *journal);
const char *journal_folder(const struct journal *journal);
bool journal_is_on(const struct journal *journal);
int64_t journal_quota_bytes(const struct journal *journal);
struct history_writer_status journal_status(const struct journal *journal);
/* The rows that may not be on disk yet, up to the last frame. The caller owns the result. */
GPtrArray *journal_recent(const struct journal *journal);
