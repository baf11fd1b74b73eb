/* Clips as SigMF archives or bare samples. Blocks on the disk; any thread. Errors name no path. */
#pragma once

#include "features/capture/iq_segment.h"

/* Writes at the descriptor's offset. SigMF has one sample rate for a recording, so an archive gets
 * one more, STEM-2 and so on, at each change. Fails as clip_pour does. */
bool clip_file_write(const struct clip *clip, enum clip_container container, const char *file_name,
                     int fd, struct error *err);

/* A stretch of an open file, to be sent under a name. Its holder closes and frees. */
struct clip_download {
    int fd;
    uint64_t offset, bytes;
    char *name;
};

/* Narrows an archive that clip_file_write made to its samples, under rtl_433's name for them. */
bool clip_file_unwrap(struct clip_download *download, struct error *err);
