/* The sound of one event, whatever it is, for when each event must have a file. It has no squelch.
 * It is made beside the search for calls, and dropped if one of those holds the event. The
 * schedule's thread. */
#pragma once

#include "features/recordings/calls/workspace.h"

struct excerpt;

/* Reads from `block`. Takes up no file before that. The caller owns the result. */
struct excerpt *excerpt_create(const struct call_request *request, int64_t block);
/* Finishes or removes the file, counts the outcome, and frees the excerpt. */
void excerpt_finish(struct excerpt *excerpt, struct workspace *space,
                    const struct call_place *place, bool is_kept);

int64_t excerpt_next_block(const struct excerpt *excerpt);
/* Whether it has been given a block, and so holds a file. */
bool excerpt_has_begun(const struct excerpt *excerpt);
void excerpt_list_channels(struct excerpt *excerpt, struct workspace *space, GPtrArray *channels);
/* `place` is the latest news of its event. */
void excerpt_take(struct excerpt *excerpt, struct workspace *space, const struct band_block *block,
                  const struct call_place *place);
