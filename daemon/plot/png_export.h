/* Encodes a canvas as a PNG. Both free the canvas; the caller owns the result. Any thread. */
#pragma once

#include <cairo.h>
#include <glib.h>
#include <stdint.h>

#include "base/error.h"

GBytes *png_export(cairo_t *cairo, struct error *err);
/* Several times quicker and smaller, for a picture of only text and these colours. */
GBytes *png_export_indexed(cairo_t *cairo, const uint32_t *colours, size_t count,
                           struct error *err);
