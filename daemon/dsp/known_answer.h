/* The test that a device passes before it is trusted: some drivers compile a kernel without a word
 * and then compute nonsense. */
#pragma once

#include "dsp/compute.h"

/* Runs tones of known level through the whole pipeline, and checks every bin. */
bool known_answer_test(const struct compute *compute, struct error *err);
