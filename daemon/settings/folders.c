#include "settings/folders.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "settings/layer.h"
#include "settings/origin.h"

enum {
    HASH_DIGITS = 16
};

char *folders_path(const char *state_dir, const char *id, const char *source)
{
    g_autofree char *origin = origin_key(source);
    if (origin_is_file(source) || origin_is_remote(source)) {
        bool is_file = origin_is_file(source);
        g_autofree char *hash =
            g_compute_checksum_for_string(G_CHECKSUM_SHA256, is_file ? origin : source, -1);
        g_free(origin);
        origin = g_strdup_printf("%s-%.*s", is_file ? "file" : "mqtt", HASH_DIGITS, hash);
    }
    return g_build_filename(state_dir, "receivers", id, origin, NULL);
}

static char *marker_path(const char *state_dir, const char *id)
{
    g_autofree char *folder = folders_path(state_dir, id, FOLDERS_ARCHIVE_SOURCE);
    return g_build_filename(folder, "imported", NULL);
}

bool folders_add_archive(const char *state_dir, const char *id, struct error *err)
{
    if (!layer_check_receiver_id(id, err))
        return false;
    g_autofree char *marker = marker_path(state_dir, id);
    g_autofree char *folder = g_path_get_dirname(marker);
    if (g_mkdir_with_parents(folder, 0700) != 0)
        return error_set(err, ERROR_SYSTEM, "cannot make %s: %s", folder, g_strerror(errno));
    g_autoptr(GError) failure = NULL;
    return g_file_set_contents(marker, "", 0, &failure) ||
           error_set(err, ERROR_SYSTEM, "%s", failure->message);
}

/* When the folder's history or events were last written, or 0 if it has neither. */
static int64_t stored_at_s(const char *folder)
{
    static const char *const names[] = {"history.db", "events.db", "imported"};
    int64_t latest_s = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(folder, names[i], NULL);
        GStatBuf file;
        if (g_stat(path, &file) == 0)
            latest_s = MAX(latest_s, MAX(file.st_mtime, 1));
    }
    return latest_s;
}

char *folders_find_archive(const char *state_dir, const char *id)
{
    char *found = folders_path(state_dir, id, FOLDERS_ARCHIVE_SOURCE);
    if (stored_at_s(found))
        return found;
    g_autofree char *parent = g_path_get_dirname(found);
    g_clear_pointer(&found, g_free);
    g_autoptr(GDir) origins = g_dir_open(parent, 0, NULL);
    for (const char *origin; origins && (origin = g_dir_read_name(origins));) {
        g_autofree char *folder = g_build_filename(parent, origin, NULL);
        if (stored_at_s(folder) > (found ? stored_at_s(found) : 0)) {
            g_free(found);
            found = g_steal_pointer(&folder);
        }
    }
    return found;
}

static int compare_ids(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *folders_list_archives(const char *state_dir)
{
    GPtrArray *ids = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *path = g_build_filename(state_dir, "receivers", NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *id; folder && (id = g_dir_read_name(folder));) {
        g_autofree char *archive = folders_find_archive(state_dir, id);
        struct error ignored;
        if (layer_check_receiver_id(id, &ignored) && archive)
            g_ptr_array_add(ids, g_strdup(id));
    }
    g_ptr_array_sort(ids, compare_ids);
    return ids;
}

bool folders_lock(const char *state_dir, int *fd, struct error *err)
{
    /* What cannot be made or locked is left to those who write there, who can say more. */
    g_mkdir_with_parents(state_dir, 0700);
    g_autofree char *path = g_build_filename(state_dir, "daemon.lock", NULL);
    *fd = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    return *fd < 0 || flock(*fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           error_set(err, ERROR_SYSTEM,
                     "another spectrumd uses %s; stop it, or give this one its own --state-dir",
                     state_dir);
}
