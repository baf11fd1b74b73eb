/* Searches seeded histories for their planted episodes, and prints a line for each.
 *
 *   history_scenes FIRST_SEED LAST_SEED [SCENE...]
 *
 * SCENE_DETAILS=1 lists what went wrong, and SCENE_DETAILS=all also what was found. */
#include <stdio.h>
#include <stdlib.h>

#include "support/interference.h"

static void remove_history(const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_remove(path);
    }
    g_rmdir(folder);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: history_scenes FIRST_SEED LAST_SEED [SCENE...]\n", stderr);
        return 2;
    }
    for (const struct scene *scene = scenes; scene < scenes + G_N_ELEMENTS(scenes); scene++) {
        if (argc > 3 && !g_strv_contains((const char *const *)argv + 3, scene->name))
            continue;
        for (long seed = strtol(argv[1], NULL, 10); seed <= strtol(argv[2], NULL, 10); seed++) {
            g_autofree char *folder = g_dir_make_tmp("search-XXXXXX", NULL);
            struct scene_score score = scene_run(scene, (uint32_t)seed, folder);
            remove_history(folder);
            printf("%-16s seed %ld: %u of %u, %u missed, %u split, %u spurious, %u misplaced, "
                   "%zu steady, worst day %.1f %%\n",
                   scene->name, seed, score.found, scene->episodes, score.missed, score.split,
                   score.spurious, score.misplaced, score.signals, 100 * score.worst_day);
        }
    }
    return 0;
}
