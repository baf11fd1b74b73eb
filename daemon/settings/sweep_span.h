/* The `sweep` setting as people write it. Any thread. */
#pragma once

#include "base/json.h"
#include "settings/settings.h"

/* "88M:108M:10k". An error names no setting: the caller adds that. */
bool sweep_span_parse(const char *text, struct sweep_span *span, struct error *err);
/* That text, or {start_hz, stop_hz, bin_hz}. */
bool sweep_span_read(const cJSON *given, struct sweep_span *span, struct error *err);
/* The object, or null for no sweep. The caller owns the result. */
cJSON *sweep_span_to_json(const struct sweep_span *span);
