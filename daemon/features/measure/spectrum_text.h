/* Spectra and measurements as JSON and CSV. Levels go straight into text, since a cJSON node for
 * each bin would take ten times the memory. Any thread. */
#pragma once

#include "features/measure/measure.h"

struct spectrum_text {
    GString *out;
    const struct spectrum_query *query; /* its range must select some bins */
    const struct frame *frame;
    const float *frame_peak;       /* may be NULL */
    const struct frame *reference; /* may be NULL; else with the frame's bin width */
};

/* One object: the members of `json`, to which it adds, and then what the query asks for. */
bool spectrum_text_json(const struct spectrum_text *text, cJSON *json, struct error *err);
/* A header, and a row for each bin. */
void spectrum_text_csv(const struct spectrum_text *text);
/* One row with a column for each bin: the mean, or its difference from the reference. */
void spectrum_text_csv_row(const struct spectrum_text *text, bool has_header);
/* Appends the object without its closing brace. */
void spectrum_text_open(GString *out, const cJSON *json);
