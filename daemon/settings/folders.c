#include "settings/folders.h"

#include <errno.h>
#include <string.h>

#include "settings/layer.h"
#include "settings/origin.h"

enum {
    HASH_DIGITS = 16
};

char *folders_path(const char *state_dir, const char *id, const char *source)
{
    g_autofree char *origin = origin_key(source);
    if (origin_is_file(source)) {
        g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, origin, -1);
        g_free(origin);
        origin = g_strdup_printf("file-%.*s", HASH_DIGITS, hash);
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
        g_autofree char *marker = marker_path(state_dir, id);
        struct error ignored;
        if (layer_check_receiver_id(id, &ignored) && g_file_test(marker, G_FILE_TEST_EXISTS))
            g_ptr_array_add(ids, g_strdup(id));
    }
    g_ptr_array_sort(ids, compare_ids);
    return ids;
}
