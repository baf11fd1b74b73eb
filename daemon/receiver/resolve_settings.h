/* What a receiver's settings mean for its source and its FFT streams. The thread that owns the
 * source. */
#pragma once

#include "receiver/spectrum_params.h"
#include "settings/settings.h"
#include "source/source.h"

/* Replaces each automatic or approximate value with the one that would apply. `source` may be NULL.
 */
bool resolve_settings(struct source *source, struct receiver_settings *settings, struct error *err);

/* The rest take resolved settings. */
struct source_config resolved_source_config(const struct receiver_settings *settings);
struct spectrum_params resolved_spectrum_params(const struct receiver_settings *settings,
                                                uint64_t generation);
