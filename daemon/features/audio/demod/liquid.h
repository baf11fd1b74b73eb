/* liquid-dsp uses C's complex type only if that header comes first. */
#pragma once

#include <complex.h>

#include <liquid/liquid.h>
