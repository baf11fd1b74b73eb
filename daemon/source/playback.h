/* Paces a generator or a file to real time. For the reader thread. */
#pragma once

#include "source/backend.h"

/* Writes exactly `count` samples. */
typedef bool playback_fill(void *context, void *samples, size_t count, struct error *err);

/* Runs until the reader is stopped (true) or `fill` fails. */
bool playback_run(const struct source_config *config, struct reader *reader, playback_fill *fill,
                  void *context, struct error *err);
