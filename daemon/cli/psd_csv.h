/* The CSV that `psd` writes to stdout. */
#pragma once

#include <stddef.h>

#include "base/error.h"

bool psd_csv_write(double start_hz, double bin_hz, size_t bins, const float *mean_dbfs,
                   const float *peak_dbfs, struct error *err);
