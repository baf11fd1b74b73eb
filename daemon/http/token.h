/* The owner's secret, kept in the file `token` of the state directory. */
#pragma once

#include "base/error.h"

/* Makes the directory (0700) and the file (0600) if they are missing. The caller g_frees. */
char *token_load(const char *state_dir, struct error *err);
/* Takes a time that tells nothing about the token. */
bool token_matches(const char *token, const char *offered);
