/* What other features need of the owner's notes, beside features/notes/store.h. Loop thread. */
#pragma once

#include "app/route.h"

/* Whether this client may see what tells when a house is empty: the owner, or with public_emitters
 * anyone who may read. */
bool notes_are_visible(const struct request_context *ctx);
