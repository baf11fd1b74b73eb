#include "features/capture/capture_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Bounds the index, and the time that a start takes. */
    MAX_CAPTURES = 10000,
    /* For an archive's headers and metadata. */
    WRAPPING_BYTES = 8192,
};

static const char partial_prefix[] = ".partial";

struct item {
    uint64_t id; /* first, so that an id serves as a key */
    uint64_t bytes;
    char name[];
};

struct capture_dir {
    char *folder;
    _Atomic double quota_bytes;
    pthread_mutex_t mutex; /* never held across the disk */
    GTree *items;          /* by id */
    uint64_t bytes;
};

static int compare_ids(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

/* 0 for a name that no capture has. */
static uint64_t id_of(const char *name)
{
    return name[0] == 'g' ? g_ascii_strtoull(name + 1, NULL, 10) : 0;
}

static void forget(struct capture_dir *dir, uint64_t id)
{
    pthread_mutex_lock(&dir->mutex);
    const struct item *item = g_tree_lookup(dir->items, &id);
    if (item)
        dir->bytes -= item->bytes;
    g_tree_remove(dir->items, &id);
    pthread_mutex_unlock(&dir->mutex);
}

static void remember(struct capture_dir *dir, const char *name)
{
    g_autofree char *path = g_build_filename(dir->folder, name, NULL);
    struct stat file;
    if (lstat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return;
    size_t name_bytes = strlen(name) + 1;
    struct item *item = g_malloc(sizeof *item + name_bytes);
    *item = (struct item){id_of(name), (uint64_t)file.st_size};
    memcpy(item->name, name, name_bytes);
    forget(dir, item->id);
    pthread_mutex_lock(&dir->mutex);
    g_tree_insert(dir->items, item, item);
    dir->bytes += item->bytes;
    pthread_mutex_unlock(&dir->mutex);
}

static int remove_file(const struct capture_dir *dir, const char *name)
{
    g_autofree char *path = g_build_filename(dir->folder, name, NULL);
    return unlink(path);
}

struct capture_dir *capture_dir_open(const char *folder, double quota_bytes)
{
    struct capture_dir *dir = g_new(struct capture_dir, 1);
    *dir = (struct capture_dir){.folder = g_strdup(folder),
                                .quota_bytes = quota_bytes,
                                .mutex = PTHREAD_MUTEX_INITIALIZER,
                                .items = g_tree_new_full(compare_ids, NULL, g_free, NULL)};
    g_autoptr(GRegex) ours =
        g_regex_new("^g[1-9][0-9]{0,14}_-?[0-9.]+M_[0-9.]+k\\.(sigmf|cu8|cs8|cs16|cf32)\\z",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (g_regex_match(ours, name, 0, NULL))
            remember(dir, name);
        else if (g_str_has_prefix(name, partial_prefix))
            remove_file(dir, name);
    }
    return dir;
}

void capture_dir_destroy(struct capture_dir *dir)
{
    if (!dir)
        return;
    g_tree_unref(dir->items);
    g_free(dir->folder);
    g_free(dir);
}

void capture_dir_set_quota(struct capture_dir *dir, double quota_bytes)
{
    dir->quota_bytes = quota_bytes;
}

struct capture_dir_status capture_dir_get_status(struct capture_dir *dir)
{
    pthread_mutex_lock(&dir->mutex);
    struct capture_dir_status status = {.count = (uint64_t)g_tree_nnodes(dir->items),
                                        .bytes = dir->bytes};
    if (status.count > 0) {
        status.oldest_id = *(uint64_t *)g_tree_node_key(g_tree_node_first(dir->items));
        status.newest_id = *(uint64_t *)g_tree_node_key(g_tree_node_last(dir->items));
    }
    pthread_mutex_unlock(&dir->mutex);
    return status;
}

char *capture_dir_name_of(struct capture_dir *dir, uint64_t id)
{
    pthread_mutex_lock(&dir->mutex);
    const struct item *item = g_tree_lookup(dir->items, &id);
    char *name = item ? g_strdup(item->name) : NULL;
    pthread_mutex_unlock(&dir->mutex);
    return name;
}

static bool make_room(struct capture_dir *dir, uint64_t count, uint64_t bytes)
{
    for (;;) {
        struct capture_dir_status status = capture_dir_get_status(dir);
        if (status.count == 0 || (status.count + count <= MAX_CAPTURES &&
                                  (double)(status.bytes + bytes) <= dir->quota_bytes))
            return true;
        g_autofree char *name = capture_dir_name_of(dir, status.oldest_id);
        if (name && remove_file(dir, name) != 0 && errno != ENOENT)
            return false;
        forget(dir, status.oldest_id);
    }
}

void capture_dir_trim(struct capture_dir *dir)
{
    make_room(dir, 0, 0);
}

static bool refused(struct error *err)
{
    return error_set(err, ERROR_SYSTEM, "cannot write the samples: %s", g_strerror(errno));
}

bool capture_dir_save(struct capture_dir *dir, uint64_t id, const struct iq_capture *capture,
                      enum iq_capture_container container, struct error *err)
{
    uint64_t bytes = iq_capture_sample_bytes(capture) + WRAPPING_BYTES;
    if ((double)bytes > dir->quota_bytes)
        return error_set(err, ERROR_LIMIT, "a capture is larger than captures_quota_mb");
    g_autofree char *prefix = g_strdup_printf("g%" PRIu64, id);
    g_autofree char *name = iq_capture_file_name(capture, prefix, container);
    g_autofree char *path = g_build_filename(dir->folder, name, NULL);
    g_autofree char *partial = g_strdup_printf("%s/%s-%d", dir->folder, partial_prefix, getpid());
    if (g_mkdir_with_parents(dir->folder, 0700) != 0 || !make_room(dir, 1, bytes))
        return refused(err);
    int fd = open(partial, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return refused(err);

    bool ok = iq_capture_file_write(capture, container, name, fd, err) &&
              ((fdatasync(fd) == 0 && rename(partial, path) == 0) || refused(err));
    close(fd);
    if (ok)
        remember(dir, name);
    else
        unlink(partial);
    return ok;
}

bool capture_dir_fetch(struct capture_dir *dir, const char *name,
                       struct iq_capture_download *download, struct error *err)
{
    g_autofree char *known = capture_dir_name_of(dir, id_of(name));
    if (g_strcmp0(known, name) != 0)
        return error_set(err, ERROR_NOT_FOUND,
                         "there is no capture \"%.100s\"; the quota removes the oldest", name);
    g_autofree char *path = g_build_filename(dir->folder, known, NULL);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT) {
        forget(dir, id_of(known));
        return error_set(err, ERROR_NOT_FOUND, "the capture %s has been removed", known);
    }
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0) {
        error_set(err, ERROR_SYSTEM, "cannot read the capture %s: %s", known, g_strerror(errno));
        if (fd >= 0)
            close(fd);
        return false;
    }
    *download =
        (struct iq_capture_download){fd, 0, (uint64_t)file.st_size, g_steal_pointer(&known)};
    return true;
}
