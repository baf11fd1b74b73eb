/* Parses SigMF metadata: one complex channel, with core:dataset, core:header_bytes and
 * core:trailing_bytes honoured. Any thread. */
#pragma once

#include <cJSON.h>

#include "source/file/file_format.h"

enum {
    SIGMF_MAX_META_BYTES = 64 << 20
};

/* The caller owns the result, which has a `global` object. */
cJSON *sigmf_meta_parse(const char *text, size_t bytes, struct error *err);

/* The name of a data file that does not follow SigMF's naming, or NULL. */
const char *sigmf_meta_dataset(const cJSON *meta);

/* Fills in `file`, given the part of it that is the dataset. */
bool sigmf_meta_apply(const cJSON *meta, struct extent dataset, struct file_format *file,
                      struct error *err);
