/* Names that nobody can guess. Any thread. */
#pragma once

#include "base/error.h"

enum {
    RANDOM_KEY_CHARS = 33 /* 128 bits in hexadecimal, and a NUL */
};

bool random_key_make(char key[RANDOM_KEY_CHARS], struct error *err);
