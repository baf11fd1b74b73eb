/* The bytes of a file, unpacked on the way if it is compressed or an archive. The content decides
 * that, not the name. One thread per instance. Errors leave the path for the caller to add. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

#define INPUT_SIZE_UNKNOWN ((uint64_t)INT64_MAX)

struct file_input {
    char *name;     /* of the content: an archive's member, or the path less ".gz" and the like */
    int fd;         /* of the file on disk */
    bool is_stream; /* can be read only once, in order, and is never unpacked */
    uint64_t size;  /* of compressed content, unknown until its end has been read */

    /* Private. */
    char *path;
    struct archive *archive; /* NULL for a plain file */
    GPtrArray *members;      /* the name of each entry; NULL unless it is an archive */
    guint member;
    uint64_t position;
};

/* Takes stdin for "-". Of an archive it opens the SigMF metadata, else the one file that is not a
 * note. The caller owns the result. ERROR_NOT_FOUND if there is no such file. */
struct file_input *file_input_open(const char *path, struct error *err);
/* Opens the file `name`, which is a path like input->name, in the same archive or on disk. There it
 * may be compressed, or have its extension in another letter case. */
struct file_input *file_input_open_sibling(const struct file_input *input, const char *name,
                                           struct error *err);
/* Accepts NULL. */
void file_input_close(struct file_input *input);

/* Returns how many bytes came, fewer only at the end, or -1. A stream ignores `offset`. Going back
 * in compressed content unpacks it again from its start. */
ssize_t file_input_read(struct file_input *input, uint64_t offset, void *bytes, size_t size,
                        struct error *err);
/* All of it, if it has at most `max_bytes`. The caller owns the result. */
GString *file_input_read_all(struct file_input *input, size_t max_bytes, struct error *err);
/* Makes the size known. */
bool file_input_measure(struct file_input *input, struct error *err);

/* In any letter case. */
bool name_ends_with(const char *name, const char *suffix);
