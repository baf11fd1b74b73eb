/* What the parts of a schedule share. Its thread. */
#pragma once

#include "features/recordings/calls/schedule.h"

enum {
    MAX_RECORDING = 64
};

#define LONGEST_MARGIN_S 10.0

struct workspace {
    struct schedule_config config;
    struct band_reader *reader; /* NULL until it is first needed */
    struct demodulator_shared shared;
    GPtrArray *stations; /* struct followed */
};

int64_t workspace_blocks_in(const struct workspace *space, double seconds);
int64_t workspace_ring_blocks(const struct workspace *space);
/* How far a call goes back from where its mode was told. */
int64_t workspace_rewind_blocks(const struct workspace *space);

enum loss {
    LOSS_OVERWRITTEN,
    LOSS_CROWDED,
};

/* Counts a call as missed. */
void workspace_lose(const struct workspace *space, enum loss why);
