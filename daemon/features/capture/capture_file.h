/* Captures as SigMF archives or bare samples. Blocks on the disk; any thread. Errors name no path.
 */
#pragma once

#include "features/capture/iq_capture.h"

/* Writes at the descriptor's offset. SigMF has one sample rate for a recording, so an archive gets
 * one more, STEM-2 and so on, at each change. Fails as iq_capture_copy does. */
bool iq_capture_file_write(const struct iq_capture *capture, enum iq_capture_container container,
                           const char *file_name, int fd, struct error *err);

/* A stretch of an open file, to be sent under a name. Its holder closes and frees. */
struct iq_capture_download {
    int fd;
    uint64_t offset, bytes;
    char *name;
};

/* Narrows an archive that iq_capture_file_write made to its samples, under rtl_433's name for them.
 */
bool iq_capture_file_unwrap(struct iq_capture_download *download, struct error *err);
