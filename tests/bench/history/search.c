/* Searches seeded histories for their planted episodes, and prints a line for each.
 *
 *   history_scenes FIRST_SEED LAST_SEED [SCENE...]
 *
 * SCENE_DETAILS=1 lists what went wrong, and SCENE_DETAILS=all also what was found. SCENE_KEEP=1
 * keeps each history and prints its folder. The scenes "fine" and "year" run only by name. */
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

/* clang-format off */
static const struct scene large_scenes[] = {
    {"fine", ANY_SHAPE, 46, 6, 30, 60, 7200, 14, 10, 1024, 100, 8, .has_gaps = true},
    {"year", ANY_SHAPE, 365, 6, 30, 3600, 28800, 365, 900, 4096, 1000, .swing_db = 8},
};
/* clang-format on */

static void run(const struct scene *scene, char **argv)
{
    for (long seed = strtol(argv[1], NULL, 10); seed <= strtol(argv[2], NULL, 10); seed++) {
        g_autofree char *folder = g_dir_make_tmp("search-XXXXXX", NULL);
        struct scene_score score = scene_run(scene, (uint32_t)seed, folder);
        if (g_getenv("SCENE_KEEP"))
            puts(folder);
        else
            remove_history(folder);
        printf("%-16s seed %ld: %u of %u, %u missed, %u split, %u spurious, %u misplaced, "
               "%zu steady, worst day %.1f %%\n",
               scene->name, seed, score.found, scene->episodes, score.missed, score.split,
               score.spurious, score.misplaced, score.signals, 100 * score.worst_day);
        fflush(stdout);
    }
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: history_scenes FIRST_SEED LAST_SEED [SCENE...]\n", stderr);
        return 2;
    }
    const char *const *names = (const char *const *)argv + 3;
    for (size_t i = 0; i < G_N_ELEMENTS(scenes); i++)
        if (!*names || g_strv_contains(names, scenes[i].name))
            run(&scenes[i], argv);
    for (size_t i = 0; i < G_N_ELEMENTS(large_scenes); i++)
        if (g_strv_contains(names, large_scenes[i].name))
            run(&large_scenes[i], argv);
    return 0;
}
