#include "features/recordings/calls/workspace.h"

/* Speech too weak to tell the mode by may have begun this long before it was told. */
static const double rewind_s = 3, most_rewind_share = 0.25;

int64_t workspace_blocks_in(const struct workspace *space, double seconds)
{
    return llround(seconds / band_reader_block_s(space->reader));
}

int64_t workspace_ring_blocks(const struct workspace *space)
{
    return band_reader_block_of(space->reader, ring_capacity(space->config.ring));
}

int64_t workspace_rewind_blocks(const struct workspace *space)
{
    return MIN(workspace_blocks_in(space, rewind_s),
               (int64_t)(most_rewind_share * (double)workspace_ring_blocks(space)));
}

void workspace_lose(const struct workspace *space, enum loss why)
{
    static const char *const texts[] = {[LOSS_OVERWRITTEN] = CALL_OVERWRITTEN_TEXT,
                                        [LOSS_CROWDED] =
                                            "too many signals were on at once; narrow the rules"};
    struct error err;
    error_set(&err, ERROR_LIMIT, "%s", texts[why]);
    space->config.on_outcome(space->config.context, CALL_LOST, &err);
}
