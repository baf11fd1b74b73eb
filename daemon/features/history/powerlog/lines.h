/* The lines of a text, plain or compressed with gzip, bzip2, xz or zstd. Lines end in LF, CRLF or
 * CR. Zero bytes are dropped, which also makes UTF-16 readable. A workbook, a zip file and
 * soapy_power's binary format are refused by name. One thread. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum {
    LINES_MAX_BYTES = 64 << 20
};

struct line {
    const char *text; /* borrowed until the next call; NULL after the last line */
    uint64_t number;
    bool is_ended; /* false for a last line with no line end, which may have been cut */
};

struct lines;

/* Borrows the descriptor. The caller owns the result. */
struct lines *lines_open(int fd, struct error *err);
/* Accepts NULL. */
void lines_close(struct lines *lines);

bool lines_next(struct lines *lines, struct line *line, struct error *err);
/* Of the file, as it is on disk. */
uint64_t lines_bytes_read(const struct lines *lines);
