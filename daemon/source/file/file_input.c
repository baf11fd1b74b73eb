#include "source/file/file_input.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BLOCK_BYTES = 65536,
    MAX_MEMBERS = 1000,
};

static const char *const packed_suffixes[] = {".gz", ".xz", ".zst", ".bz2", ".lz4", NULL};

bool name_ends_with(const char *name, const char *suffix)
{
    size_t length = strlen(name), tail = strlen(suffix);
    return length >= tail && g_ascii_strcasecmp(name + length - tail, suffix) == 0;
}

static bool archive_failure(const struct file_input *input, struct error *err)
{
    const char *reason = archive_error_string(input->archive);
    return error_set(err, ERROR_INVALID, "cannot be unpacked: %s",
                     reason ? reason : "it is cut short");
}

/* Starts again at the file's first byte. */
static bool restart(struct file_input *input, bool takes_archives, struct error *err)
{
    archive_read_free(input->archive);
    struct archive *archive = input->archive = archive_read_new();
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_lz4(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);
    if (takes_archives) {
        archive_read_support_format_tar(archive);
        archive_read_support_format_zip(archive);
        archive_read_support_format_7zip(archive);
    }
    input->position = 0;
    lseek(input->fd, 0, SEEK_SET);
    return archive_read_open_fd(archive, input->fd, BLOCK_BYTES) == ARCHIVE_OK ||
           archive_failure(input, err);
}

static bool rewind_packed(struct file_input *input, struct error *err)
{
    if (!restart(input, input->members != NULL, err))
        return false;
    for (guint i = 0; i <= input->member; i++) {
        struct archive_entry *entry = NULL;
        int result = archive_read_next_header(input->archive, &entry);
        if (result < ARCHIVE_WARN)
            return archive_failure(input, err);
        if (result == ARCHIVE_EOF)
            input->size = 0;
        else if (i == input->member && input->members && archive_entry_size_is_set(entry))
            input->size = (uint64_t)archive_entry_size(entry);
    }
    return true;
}

/* "" for what is no file of the user's: macOS keeps a file's attributes under a name with "._". */
static char *member_name(struct archive_entry *entry)
{
    const char *stored = archive_entry_pathname(entry);
    stored = stored ? stored : archive_entry_pathname_utf8(entry);
    g_autofree char *name = g_canonicalize_filename(stored ? stored : "unnamed", "/");
    return g_strdup(archive_entry_filetype(entry) != AE_IFREG || strstr(name, "/._") ? "" : name);
}

/* Leaves `members` NULL for what is no archive. 512 zeros pass for an empty tar, so that is none.
 */
static bool list_members(struct file_input *input, struct error *err)
{
    if (!restart(input, true, err))
        return false;
    for (;;) {
        struct archive_entry *entry = NULL;
        int result = archive_read_next_header(input->archive, &entry);
        if (result < ARCHIVE_WARN)
            return archive_failure(input, err);
        if (result == ARCHIVE_EOF || archive_format(input->archive) == ARCHIVE_FORMAT_RAW)
            return true;
        if (!input->members)
            input->members = g_ptr_array_new_with_free_func(g_free);
        if (input->members->len == MAX_MEMBERS)
            return error_set(err, ERROR_INVALID, "holds over %d files; unpack it and name one",
                             MAX_MEMBERS);
        g_ptr_array_add(input->members, member_name(entry));
    }
}

/* 0 for a note, 2 for SigMF metadata, 1 for anything else. */
static int rank_member(const char *name)
{
    static const char notes[] = "^$|/(readme|licen[cs]e|\\.ds_store)[^/]*$|"
                                "\\.(txt|md|pdf|png|jpe?g|json|xml)$";
    if (g_regex_match_simple(notes, name, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return 0;
    return name_ends_with(name, ".sigmf-meta") ? 2 : 1;
}

static bool choose_member(struct file_input *input, struct error *err)
{
    char **names = (char **)input->members->pdata;
    for (guint i = 0; i < input->members->len; i++)
        if (rank_member(names[i]) > rank_member(names[input->member]))
            input->member = i;
    const char *chosen = names[input->member];
    if (rank_member(chosen) == 0)
        return error_set(err, ERROR_INVALID, "holds no recording");
    for (guint i = input->member + 1; i < input->members->len; i++)
        if (rank_member(names[i]) == rank_member(chosen))
            return error_set(err, ERROR_INVALID,
                             "holds several recordings (%s, %s); unpack it and name one",
                             chosen + 1, names[i] + 1);
    g_free(input->name);
    input->name = g_strdup(chosen);
    return true;
}

static bool unpack(struct file_input *input, struct error *err)
{
    if (!list_members(input, err))
        return false;
    if (!input->members && archive_filter_code(input->archive, 0) == ARCHIVE_FILTER_NONE) {
        archive_read_free(g_steal_pointer(&input->archive));
        return true;
    }
    input->size = INPUT_SIZE_UNKNOWN;
    for (const char *const *suffix = packed_suffixes; *suffix; suffix++)
        if (name_ends_with(input->name, *suffix))
            *strrchr(input->name, '.') = '\0';
    return (!input->members || choose_member(input, err)) && rewind_packed(input, err);
}

static bool attach(struct file_input *input, struct error *err)
{
    bool is_stdin = g_str_equal(input->path, "-");
    /* Without O_NONBLOCK, opening a FIFO would wait for its writer. */
    input->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                         : open(input->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (input->fd < 0 || fstat(input->fd, &status) != 0)
        return error_set(err, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_INVALID, "%s",
                         g_strerror(errno));
    if (S_ISDIR(status.st_mode))
        return error_set(err, ERROR_INVALID, "is a folder, not a recording");
    input->is_stream = is_stdin || !S_ISREG(status.st_mode);
    input->size = input->is_stream ? INPUT_SIZE_UNKNOWN : (uint64_t)status.st_size;
    return true;
}

static struct file_input *file_input_create(const char *path, const char *name)
{
    struct file_input *input = g_new(struct file_input, 1);
    *input = (struct file_input){.path = g_strdup(path), .name = g_strdup(name), .fd = -1};
    return input;
}

struct file_input *file_input_open(const char *path, struct error *err)
{
    struct file_input *input = file_input_create(path, path);
    if (!attach(input, err) || (!input->is_stream && !unpack(input, err)))
        g_clear_pointer(&input, file_input_close);
    return input;
}

static gboolean is_same_name(const void *a, const void *b)
{
    return g_ascii_strcasecmp(a, b) == 0;
}

static struct file_input *open_member(const struct file_input *archive, const char *name,
                                      struct error *err)
{
    struct file_input *input = file_input_create(archive->path, name);
    input->members = g_ptr_array_ref(archive->members);
    bool ok = g_ptr_array_find_with_equal_func(input->members, name, is_same_name, &input->member)
                  ? attach(input, err)
                  : error_set(err, ERROR_NOT_FOUND, "the archive has no such file");
    input->size = INPUT_SIZE_UNKNOWN;
    if (!ok || !rewind_packed(input, err))
        g_clear_pointer(&input, file_input_close);
    return input;
}

struct file_input *file_input_open_sibling(const struct file_input *input, const char *name,
                                           struct error *err)
{
    if (input->members)
        return open_member(input, name, err);
    g_autofree char *other_case = g_strdup(name);
    for (char *c = strrchr(other_case, '.'); c && *c; c++)
        *c = g_ascii_isupper(*c) ? g_ascii_tolower(*c) : g_ascii_toupper(*c);

    struct file_input *sibling = file_input_open(name, err);
    if (!sibling && err->code == ERROR_NOT_FOUND)
        sibling = file_input_open(other_case, err);
    for (size_t i = 0; !sibling && err->code == ERROR_NOT_FOUND && packed_suffixes[i]; i++) {
        g_autofree char *packed = g_strconcat(name, packed_suffixes[i], NULL);
        sibling = file_input_open(packed, err);
    }
    return sibling;
}

void file_input_close(struct file_input *input)
{
    if (!input)
        return;
    archive_read_free(input->archive);
    g_clear_pointer(&input->members, g_ptr_array_unref);
    if (input->fd >= 0)
        close(input->fd);
    g_free(input->path);
    g_free(input->name);
    g_free(input);
}

static ssize_t read_plain(struct file_input *input, uint64_t offset, void *bytes, size_t size,
                          struct error *err)
{
    struct pollfd readable = {.fd = input->fd, .events = POLLIN};
    ssize_t got = -1;
    do {
        if (!input->is_stream)
            got = pread(input->fd, bytes, size, (off_t)offset);
        else if (poll(&readable, 1, -1) > 0)
            got = read(input->fd, bytes, size);
    } while (got < 0 && (errno == EINTR || errno == EAGAIN));
    if (got < 0)
        error_set(err, ERROR_SYSTEM, "%s", g_strerror(errno));
    return got;
}

static ssize_t read_next(struct file_input *input, void *bytes, size_t size, struct error *err)
{
    ssize_t got =
        input->position < input->size ? archive_read_data(input->archive, bytes, size) : 0;
    if (got < 0) {
        archive_failure(input, err);
        return -1;
    }
    input->position += (size_t)got;
    if (got == 0)
        input->size = input->position;
    return got;
}

static ssize_t read_packed(struct file_input *input, uint64_t offset, void *bytes, size_t size,
                           struct error *err)
{
    if (offset >= input->size)
        return 0;
    if (offset < input->position && !rewind_packed(input, err))
        return -1;
    while (input->position < offset) {
        char skipped[BLOCK_BYTES / 4];
        ssize_t got =
            read_next(input, skipped, (size_t)MIN(offset - input->position, sizeof skipped), err);
        if (got <= 0)
            return got;
    }
    return read_next(input, bytes, size, err);
}

ssize_t file_input_read(struct file_input *input, uint64_t offset, void *bytes, size_t size,
                        struct error *err)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got = (input->archive ? read_packed : read_plain)(
            input, offset + done, (char *)bytes + done, size - done, err);
        if (got <= 0)
            return got < 0 ? -1 : (ssize_t)done;
        done += (size_t)got;
    }
    return (ssize_t)done;
}

GString *file_input_read_all(struct file_input *input, size_t max_bytes, struct error *err)
{
    g_autoptr(GString) text = g_string_new(NULL);
    char block[BLOCK_BYTES / 4];
    ssize_t got = 0;
    while (text->len <= max_bytes &&
           (got = file_input_read(input, text->len, block, sizeof block, err)) > 0)
        g_string_append_len(text, block, got);
    if (text->len > max_bytes)
        error_set(err, ERROR_INVALID, "is larger than %zu MiB", max_bytes >> 20);
    return got == 0 ? g_steal_pointer(&text) : NULL;
}

bool file_input_measure(struct file_input *input, struct error *err)
{
    char byte;
    return input->size != INPUT_SIZE_UNKNOWN || !input->archive ||
           file_input_read(input, INPUT_SIZE_UNKNOWN - 1, &byte, 1, err) == 0;
}
