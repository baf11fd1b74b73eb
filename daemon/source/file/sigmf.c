/* Finds a SigMF recording's two parts: side by side, or in a tar archive. */
#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <sys/stat.h>

#include "source/file/file_name.h"
#include "source/file/sigmf_meta.h"

#define META_SUFFIX ".sigmf-meta"
#define DATA_SUFFIX ".sigmf-data"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)

/* Swaps the last four letters for "meta" or "data", in the letter case that they had. */
static char *sibling_path(const char *path, const char *part)
{
    char *sibling = g_strdup(path);
    char *tail = sibling + strlen(sibling) - strlen(part);
    for (size_t i = 0; part[i]; i++)
        tail[i] = g_ascii_isupper(tail[i]) ? g_ascii_toupper(part[i]) : part[i];
    return sibling;
}

static char *dataset_path(const char *meta_path, const cJSON *meta)
{
    const char *dataset = sigmf_meta_dataset(meta);
    if (!dataset)
        return sibling_path(meta_path, "data");
    /* The specification allows only a file's name, so metadata cannot point elsewhere. */
    g_autofree char *name = g_path_get_basename(dataset);
    g_autofree char *folder = g_path_get_dirname(meta_path);
    return g_str_equal(folder, ".") && !g_str_equal(name, "-")
               ? g_steal_pointer(&name)
               : g_build_filename(folder, name, NULL);
}

static bool check_meta_size(int64_t bytes, struct error *err)
{
    return bytes <= SIGMF_MAX_META_BYTES ||
           error_set(err, ERROR_INVALID, "the SigMF metadata is larger than %d MiB",
                     SIGMF_MAX_META_BYTES >> 20);
}

static cJSON *load_meta(const char *path, struct error *err)
{
    struct stat status;
    if (stat(path, &status) == 0 && !check_meta_size(status.st_size, err))
        return NULL;
    g_autofree char *text = NULL;
    g_autoptr(GError) failure = NULL;
    gsize bytes;
    if (g_file_get_contents(path, &text, &bytes, &failure))
        return sigmf_meta_parse(text, bytes, err);
    error_set(err, ERROR_INVALID, "%s", failure->message);
    return NULL;
}

static bool read_pair(struct file_format *file, struct error *err)
{
    g_autofree char *meta_path = sibling_path(file->path, "meta");
    g_autoptr(cJSON) meta = load_meta(meta_path, err);
    if (!meta)
        return false;
    g_autofree char *data_path = file_name_ends_with(file->path, DATA_SUFFIX)
                                     ? g_strdup(file->path)
                                     : dataset_path(meta_path, meta);
    if (!file_format_attach(file, data_path, err))
        return error_set(err, ERROR_INVALID, "its samples, %s: %s", data_path, err->text);
    return sigmf_meta_apply(meta, (struct extent){0, file->file_bytes}, file, err);
}

struct contents {
    GHashTable *files; /* path to struct extent */
    char *meta_path;
    cJSON *meta;
};

static bool archive_failure(struct archive *archive, struct error *err)
{
    const char *reason = archive_error_string(archive);
    return error_set(err, ERROR_INVALID, "is not a whole, uncompressed tar archive: %s",
                     reason ? reason : "it is cut short");
}

static bool read_archived_meta(struct archive *archive, const char *path, int64_t bytes,
                               struct contents *contents, struct error *err)
{
    if (contents->meta)
        return error_set(err, ERROR_INVALID,
                         "holds several recordings (%s, %s); unpack it and name one",
                         contents->meta_path, path);
    if (!check_meta_size(bytes, err))
        return false;
    g_autofree char *text = g_malloc((size_t)bytes + 1);
    if (archive_read_data(archive, text, (size_t)bytes) != bytes)
        return archive_failure(archive, err);
    contents->meta_path = g_strdup(path);
    contents->meta = sigmf_meta_parse(text, (size_t)bytes, err);
    return contents->meta != NULL;
}

static bool read_entry(struct archive *archive, struct archive_entry *entry,
                       struct contents *contents, struct error *err)
{
    const char *stored_path = archive_entry_pathname(entry);
    if (!stored_path || archive_entry_filetype(entry) != AE_IFREG)
        return true;
    g_autofree char *path = g_canonicalize_filename(stored_path, "/");
    if (strstr(path, "/._")) /* macOS keeps a file's attributes under such a name */
        return true;
    if (file_name_ends_with(path, META_SUFFIX))
        return read_archived_meta(archive, path, archive_entry_size(entry), contents, err);
    if (archive_entry_sparse_count(entry) > 0)
        return error_set(err, ERROR_INVALID, "holds a sparse file; unpack it first");

    /* After a header the archive is at the entry's bytes, which are read in place. */
    struct extent extent = {(uint64_t)archive_filter_bytes(archive, 0),
                            (uint64_t)archive_entry_size(entry)};
    g_hash_table_insert(contents->files, g_steal_pointer(&path), g_memdup2(&extent, sizeof extent));
    return true;
}

static bool list_archive(struct archive *archive, int fd, struct contents *contents,
                         struct error *err)
{
    archive_read_support_format_tar(archive);
    if (archive_read_open_fd(archive, fd, 16384) != ARCHIVE_OK)
        return archive_failure(archive, err);
    for (;;) {
        struct archive_entry *entry;
        int result = archive_read_next_header(archive, &entry);
        if (result == ARCHIVE_EOF)
            return true;
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
            return archive_failure(archive, err);
        if (!read_entry(archive, entry, contents, err))
            return false;
    }
}

static bool apply_contents(const struct contents *contents, struct file_format *file,
                           struct error *err)
{
    if (!contents->meta)
        return error_set(err, ERROR_INVALID, "holds no " META_SUFFIX " file");
    g_autofree char *data_path = dataset_path(contents->meta_path, contents->meta);
    const struct extent *dataset = g_hash_table_lookup(contents->files, data_path);
    if (!dataset)
        return error_set(err, ERROR_INVALID, "lacks its samples, %s", data_path + 1);
    return sigmf_meta_apply(contents->meta, *dataset, file, err);
}

static bool read_archive(struct file_format *file, struct error *err)
{
    if (!file_format_attach(file, file->path, err))
        return false;
    if (file->is_stream)
        return error_set(err, ERROR_INVALID, "a SigMF archive must be a regular file");
    struct contents contents = {.files =
                                    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    struct archive *archive = archive_read_new();
    bool ok =
        list_archive(archive, file->fd, &contents, err) && apply_contents(&contents, file, err);
    archive_read_free(archive);
    cJSON_Delete(contents.meta);
    g_free(contents.meta_path);
    g_hash_table_unref(contents.files);
    return ok;
}

bool sigmf_matches(const char *path)
{
    if (!file_name_ends_with(path, DATA_SUFFIX))
        return file_name_ends_with(path, META_SUFFIX) || file_name_ends_with(path, ".sigmf");
    /* Without its metadata it is a raw file, which flags can describe. */
    g_autofree char *meta_path = sibling_path(path, "meta");
    return g_file_test(meta_path, G_FILE_TEST_EXISTS);
}

bool sigmf_read_header(struct file_format *file, struct error *err)
{
    file->container = "SigMF";
    return file_name_ends_with(file->path, ".sigmf") ? read_archive(file, err)
                                                     : read_pair(file, err);
}
