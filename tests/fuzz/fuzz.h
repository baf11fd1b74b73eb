/* Fuzz targets. Each gives arbitrary bytes to a parser, and aborts if the result breaks a promise.
 * Those that need files write them in the current folder. */
#pragma once

#include <cJSON.h>
#include <glib.h>

#include "base/error.h"

struct input {
    const char *bytes; /* with nothing readable behind them */
    size_t size;
    const char *text; /* the same up to the first NUL, terminated */
};

typedef void fuzz_target(const struct input *input);

fuzz_target fuzz_addresses, fuzz_hosts, fuzz_query, fuzz_view;
fuzz_target fuzz_emitters, fuzz_records, fuzz_rows, fuzz_site, fuzz_site_frame;
fuzz_target fuzz_quantity, fuzz_json;
fuzz_target fuzz_config, fuzz_patch, fuzz_saved, fuzz_flags;
fuzz_target fuzz_file_name, fuzz_sidecar, fuzz_sigmf, fuzz_wav, fuzz_rtl_tcp;
fuzz_target fuzz_parameters, fuzz_powerlog, fuzz_rules, fuzz_share, fuzz_tuning;

/* Returns `ok`. If that is false, the error must be one line of valid UTF-8. */
bool succeeded(bool ok, const struct error *err);
void write_file(const char *path, const char *bytes, size_t size);
/* The caller owns the result. */
cJSON *split_query(const char *text);
