#include "features/capture/capture_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    /* Bounds the index, and the time that a start takes. */
    MAX_CAPTURES = 10000,
    /* For an archive's headers and metadata, and for each note in that. */
    WRAPPING_BYTES = 8192,
    NOTE_BYTES = 400,
    HOUR_SHARES = 4,
};

static const char partial_prefix[] = ".partial";
/* Is added to a recording's own number. */
static const uint64_t first_recording = UINT64_C(1) << 62;

struct item {
    uint64_t number; /* first, so that a number serves as a key */
    uint64_t bytes;
    int64_t hour; /* of UTC, in which it was written */
    char name[];
};

struct capture_dir {
    char *folder;
    _Atomic double quota_bytes;
    pthread_mutex_t mutex; /* never held across the disk */
    GTree *items;          /* by number */
    uint64_t bytes;
    _Atomic uint64_t unfinished_bytes, files_begun;
};

struct capture_file {
    struct capture_dir *dir;
    char *partial;  /* NULL once it is finished */
    int fd;         /* -1 before the first samples */
    uint64_t bytes; /* its part of `unfinished_bytes` */
    enum iq_capture_container container;
    struct iq_capture written;
};

static int compare_numbers(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

/* 0 for a name that no capture has. */
static uint64_t number_of(const char *name)
{
    if (name[0] == 'v')
        return first_recording + g_ascii_strtoull(name + 1, NULL, 10);
    return name[0] == 'g' ? g_ascii_strtoull(name + 1, NULL, 10) : 0;
}

static void forget(struct capture_dir *dir, uint64_t number)
{
    pthread_mutex_lock(&dir->mutex);
    const struct item *item = g_tree_lookup(dir->items, &number);
    if (item)
        dir->bytes -= item->bytes;
    g_tree_remove(dir->items, &number);
    pthread_mutex_unlock(&dir->mutex);
}

void capture_dir_adopt(struct capture_dir *dir, const char *name)
{
    g_autofree char *path = g_build_filename(dir->folder, name, NULL);
    struct stat file;
    if (lstat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return;
    size_t name_bytes = strlen(name) + 1;
    struct item *item = g_malloc(sizeof *item + name_bytes);
    *item = (struct item){number_of(name), (uint64_t)file.st_size, file.st_mtime / 3600};
    memcpy(item->name, name, name_bytes);
    forget(dir, item->number);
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
                                .items = g_tree_new_full(compare_numbers, NULL, g_free, NULL)};
    g_autoptr(GRegex) ours =
        g_regex_new("^(g[1-9][0-9]{0,14}_-?[0-9.]+M_[0-9.]+k\\.(sigmf|cu8|cs8|cs16|cf32)|"
                    "v[1-9][0-9]{0,14}_[0-9.T]+Z_-?[0-9.]+M_[a-z]+(_[0-9.]+s)?\\.opus)\\z",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (g_regex_match(ours, name, 0, NULL))
            capture_dir_adopt(dir, name);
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
                                        .bytes = dir->bytes,
                                        .unfinished_bytes = dir->unfinished_bytes,
                                        .quota_bytes = dir->quota_bytes};
    GTreeNode *recording = g_tree_lower_bound(dir->items, &first_recording);
    GTreeNode *last = recording ? g_tree_node_previous(recording) : g_tree_node_last(dir->items);
    if (last) {
        status.oldest = *(uint64_t *)g_tree_node_key(g_tree_node_first(dir->items));
        status.newest = *(uint64_t *)g_tree_node_key(last);
    }
    pthread_mutex_unlock(&dir->mutex);
    return status;
}

char *capture_dir_name_of(struct capture_dir *dir, uint64_t number)
{
    pthread_mutex_lock(&dir->mutex);
    const struct item *item = g_tree_lookup(dir->items, &number);
    char *name = item ? g_strdup(item->name) : NULL;
    pthread_mutex_unlock(&dir->mutex);
    return name;
}

const char *capture_dir_folder(const struct capture_dir *dir)
{
    return dir->folder;
}

GPtrArray *capture_dir_list_recordings(struct capture_dir *dir)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    pthread_mutex_lock(&dir->mutex);
    for (GTreeNode *node = g_tree_lower_bound(dir->items, &first_recording); node;
         node = g_tree_node_next(node))
        g_ptr_array_add(names, g_strdup(((struct item *)g_tree_node_value(node))->name));
    pthread_mutex_unlock(&dir->mutex);
    return names;
}

int64_t capture_dir_size_of(struct capture_dir *dir, const char *name)
{
    uint64_t number = number_of(name);
    pthread_mutex_lock(&dir->mutex);
    const struct item *item = g_tree_lookup(dir->items, &number);
    int64_t bytes = item && g_str_equal(item->name, name) ? (int64_t)item->bytes : -1;
    pthread_mutex_unlock(&dir->mutex);
    return bytes;
}

/* Of the first capture and the first recording. Call with the mutex held. */
static uint64_t find_oldest(const struct capture_dir *dir)
{
    GTreeNode *first = g_tree_node_first(dir->items);
    GTreeNode *recording = g_tree_lower_bound(dir->items, &first_recording);
    if (!first)
        return 0;
    const struct item *a = g_tree_node_value(first);
    const struct item *b = g_tree_node_value(recording ? recording : first);
    return b->hour < a->hour ? b->number : a->number;
}

/* The first of the hour that has most of the quota or of the index, if that is over its share, and
 * else the oldest. Captures of one hour have consecutive numbers, and so have its recordings. */
static uint64_t choose_removal(struct capture_dir *dir, uint64_t new_bytes)
{
    int64_t hour = -1, now = (int64_t)clock_utc_s() / 3600;
    double most = 1.0 / HOUR_SHARES, bytes = 0, count = 0;
    pthread_mutex_lock(&dir->mutex);
    uint64_t chosen = find_oldest(dir), first = 0;
    for (GTreeNode *node = g_tree_node_first(dir->items); node; node = g_tree_node_next(node)) {
        const struct item *item = g_tree_node_value(node);
        if (item->hour != hour || (first < first_recording && item->number >= first_recording)) {
            hour = item->hour;
            first = item->number;
            bytes = hour == now ? (double)new_bytes : 0;
            count = 0;
        }
        bytes += (double)item->bytes;
        count++;
        double share = MAX(bytes / dir->quota_bytes, count / MAX_CAPTURES);
        chosen = share > most ? first : chosen;
        most = MAX(most, share);
    }
    pthread_mutex_unlock(&dir->mutex);
    return chosen;
}

static bool make_room(struct capture_dir *dir, uint64_t count, uint64_t bytes)
{
    for (;;) {
        struct capture_dir_status status = capture_dir_get_status(dir);
        if (status.count == 0 || isinf(status.quota_bytes) ||
            (status.count + count <= MAX_CAPTURES &&
             (double)(status.bytes + status.unfinished_bytes + bytes) <= status.quota_bytes))
            return true;
        uint64_t number = choose_removal(dir, status.unfinished_bytes + bytes);
        g_autofree char *name = capture_dir_name_of(dir, number);
        if (name && remove_file(dir, name) != 0 && errno != ENOENT)
            return false;
        forget(dir, number);
    }
}

void capture_dir_trim(struct capture_dir *dir)
{
    make_room(dir, 0, 0);
}

bool capture_dir_reserve(struct capture_dir *dir, int64_t bytes)
{
    dir->unfinished_bytes += (uint64_t)bytes;
    return bytes <= 0 || make_room(dir, 1, 0);
}

static bool refused(struct error *err)
{
    return error_set(err, ERROR_SYSTEM, "cannot write the samples: %s", g_strerror(errno));
}

struct capture_file *capture_file_create(struct capture_dir *dir,
                                         enum iq_capture_container container)
{
    struct capture_file *file = g_new(struct capture_file, 1);
    *file = (struct capture_file){
        .dir = dir,
        .partial = g_strdup_printf("%s/%s-%d-%" PRIu64, dir->folder, partial_prefix, getpid(),
                                   (uint64_t)dir->files_begun++),
        .fd = -1,
        .container = container,
        .written.segments = g_array_new(false, false, sizeof(struct iq_capture_segment))};
    return file;
}

static void set_bytes(struct capture_file *file, uint64_t bytes)
{
    file->dir->unfinished_bytes += bytes - file->bytes;
    file->bytes = bytes;
}

void capture_file_destroy(struct capture_file *file)
{
    if (!file)
        return;
    if (file->fd >= 0)
        close(file->fd);
    if (file->fd >= 0 && file->partial)
        unlink(file->partial);
    set_bytes(file, 0);
    g_array_unref(file->written.segments);
    g_free(file->partial);
    g_free(file);
}

bool capture_file_append(struct capture_file *file, const struct iq_capture *piece,
                         struct error *err)
{
    if (file->fd < 0) {
        if (g_mkdir_with_parents(file->dir->folder, 0700) != 0)
            return refused(err);
        file->fd = open(file->partial, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
        file->written.format = piece->format;
    }
    uint64_t bytes = iq_capture_sample_bytes(&file->written);
    off_t end = (off_t)(iq_capture_file_offset(file->container) + bytes);
    set_bytes(file, bytes + iq_capture_sample_bytes(piece));
    if (file->fd < 0 || lseek(file->fd, end, SEEK_SET) < 0 ||
        !make_room(file->dir, 1, WRAPPING_BYTES))
        return refused(err);
    if (!iq_capture_file_append(piece, file->fd, err))
        return ftruncate(file->fd, end) != 0 && refused(err);
    for (guint i = 0; i < piece->segments->len; i++)
        iq_capture_add_segment(file->written.segments, iq_capture_segment(piece, i));
    return true;
}

static bool holds_a_note(const struct iq_capture *capture)
{
    for (guint i = 0; i < capture->segments->len; i++) {
        const struct iq_capture_segment *segment = iq_capture_segment(capture, i);
        for (size_t k = 0; k < capture->note_count; k++)
            if (capture->notes[k].first_sample < segment->first_sample + segment->count &&
                segment->first_sample <
                    capture->notes[k].first_sample + capture->notes[k].sample_count)
                return true;
    }
    return false;
}

bool capture_file_finish(struct capture_file *file, uint64_t number, const struct iq_capture *about,
                         struct error *err)
{
    struct capture_dir *dir = file->dir;
    struct iq_capture whole = *about;
    whole.format = file->written.format;
    whole.segments = file->written.segments;
    if (!holds_a_note(&whole))
        return error_set(
            err, ERROR_NOT_FOUND,
            "an event's samples were overwritten before they could be saved; raise rewind_s");
    g_autofree char *prefix = g_strdup_printf("g%" PRIu64, number);
    g_autofree char *name = iq_capture_file_name(&whole, prefix, file->container);
    g_autofree char *path = g_build_filename(dir->folder, name, NULL);
    if (!make_room(dir, 1, WRAPPING_BYTES + whole.note_count * NOTE_BYTES))
        return refused(err);
    if (file->container == IQ_CAPTURE_SIGMF && !iq_capture_file_wrap(&whole, name, file->fd, err))
        return false;
    if (fdatasync(file->fd) != 0 || rename(file->partial, path) != 0)
        return refused(err);
    g_clear_pointer(&file->partial, g_free);
    set_bytes(file, 0);
    capture_dir_adopt(dir, name);
    return true;
}

bool capture_dir_fetch(struct capture_dir *dir, const char *name,
                       struct iq_capture_download *download, struct error *err)
{
    g_autofree char *known = capture_dir_name_of(dir, number_of(name));
    if (g_strcmp0(known, name) != 0)
        return error_set(err, ERROR_NOT_FOUND,
                         "there is no capture \"%.100s\"; the quota removes the oldest", name);
    g_autofree char *path = g_build_filename(dir->folder, known, NULL);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT) {
        forget(dir, number_of(known));
        return error_set(err, ERROR_NOT_FOUND, "the capture %s has been removed", known);
    }
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0) {
        error_set(err, ERROR_SYSTEM, "cannot read the capture %s: %s", known, g_strerror(errno));
        if (fd >= 0)
            close(fd);
        return false;
    }
    *download = (struct iq_capture_download){
        fd, 0, (uint64_t)file.st_size, .name = g_steal_pointer(&known),
        .sound_type = number_of(name) >= first_recording ? "audio/ogg; codecs=opus" : NULL};
    return true;
}
