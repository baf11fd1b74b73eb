/* emitters_bench [FIRST_SEED [SEEDS [DAYS]]]: how well a street's week is grouped, with decoders on
 * and off. With 0 seeds: what an event, a list and the store cost as the inventory grows. */
#include <glib/gstdio.h>

#include "base/clock.h"
#include "features/emitters/store.h"
#include "support/emitter_scene.h"

static bool run_scenes(unsigned first_seed, unsigned seeds, double days, bool decodes)
{
    unsigned passed = 0, silences = 0, most_spurious = 0;
    double sum = 0, worst = 1;
    for (unsigned seed = first_seed; seed < first_seed + seeds; seed++) {
        struct scene_result result = scene_run(seed, days * SCENE_DAY_S, decodes, true);
        double share = (double)result.right / result.transmissions;
        printf("seed %u: %.2f %% of %u right, %u spurious, %u missing, periods within %.2f %%, "
               "%u silences\n",
               seed, 100 * share, result.transmissions, result.spurious, result.missing,
               100 * result.worst_period_error, result.false_silences);
        fflush(stdout);
        passed += share >= 0.95 && result.spurious <= 3 && result.worst_period_error <= 0.01;
        sum += share;
        worst = fmin(worst, share);
        silences += result.false_silences;
        most_spurious = MAX(most_spurious, result.spurious);
    }
    printf("Decoders %s: %u of %u pass; mean %.2f %%, worst %.2f %%; at most %u spurious; %.1f "
           "silences a scene\n",
           decodes ? "on" : "off", passed, seeds, 100 * sum / seeds, 100 * worst, most_spurious,
           (double)silences / seeds);
    return passed == seeds;
}

/* Sensors of one model, on 400 kHz. Every fourth transmission is not decoded. */
static double send_round(struct inventory *inventory, GRand *random, unsigned first, unsigned count,
                         double *time_s)
{
    struct event_labeller labeller = inventory_labeller(inventory);
    double start_s = clock_thread_cpu_s();
    for (unsigned i = first; i < count; i++) {
        char messages[80];
        g_snprintf(messages, sizeof messages, "[{\"model\":\"M\",\"id\":%u,\"channel\":%u}]", i, i);
        *time_s += g_rand_double_range(random, 0.05, 0.15);
        struct event_record record = {.event = {*time_s, 0.02, 433.72e6 + i * 7919 % 400000, 5e4,
                                                -30, .snr_db = 25, .tuning = SCENE_TUNING},
                                      .findings = {MODULATION_FSK, .symbol_rate_hz = 1e4},
                                      .messages = g_rand_int_range(random, 0, 4) ? messages : NULL};
        labeller.label(inventory, &record, NULL);
    }
    *time_s += 200;
    return (clock_thread_cpu_s() - start_s) / count;
}

static void measure_size(unsigned count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    struct error err;
    struct inventory *inventory = inventory_create(0);
    double time_s = SCENE_START_S, event_s = 0;
    for (unsigned first = 0; first < count; first += 100)
        for (int round = 0; round < 8; round++)
            send_round(inventory, random, first, first + 100, &time_s);
    for (int round = 0; round < 3; round++)
        event_s += send_round(inventory, random, 0, count, &time_s) / 3;
    struct inventory_filter filter = inventory_filter_all();
    double start_s = clock_cpu_s();
    g_autoptr(GString) text = inventory_print(inventory, &filter, EMITTER_PRIVATE);
    double list_s = clock_cpu_s() - start_s;
    start_s = clock_cpu_s();
    for (int i = 0; i < 30; i++)
        inventory_labeller(inventory).on_watch(inventory,
                                               &(struct event_watch){SCENE_TUNING, time_s, 1});
    double watch_s = (clock_cpu_s() - start_s) / 30;
    unsigned listed = inventory_get_counts(inventory).listed;
    start_s = clock_cpu_s();
    struct emitter_store *store = emitter_store_open(folder, inventory, &err);
    emitter_store_sync(store, &err);
    emitter_store_destroy(store);
    double save_s = clock_cpu_s() - start_s;
    inventory_destroy(inventory);
    start_s = clock_cpu_s();
    inventory = inventory_create(0);
    store = emitter_store_open(folder, inventory, &err);
    printf("%5u emitters: an event %.0f us, a second's watch %.2f ms, the list %.1f ms (%.1f MB), "
           "storing all %.2f s, reading %u %.2f s\n",
           listed, 1e6 * event_s, 1e3 * watch_s, 1e3 * list_s, text->len / 1e6, save_s,
           inventory_get_counts(inventory).listed, clock_cpu_s() - start_s);
    emitter_store_destroy(store);
    inventory_destroy(inventory);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_unlink(path);
    }
    g_rmdir(folder);
}

int main(int argc, char **argv)
{
    unsigned first_seed = argc > 1 ? (unsigned)g_ascii_strtoull(argv[1], NULL, 10) : 1;
    unsigned seeds = argc > 2 ? (unsigned)g_ascii_strtoull(argv[2], NULL, 10) : 20;
    double days = argc > 3 ? g_ascii_strtod(argv[3], NULL) : 7;
    if (seeds == 0) {
        static const unsigned counts[] = {100, 1000, 3000, 10800};
        for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
            measure_size(counts[i]);
        return 0;
    }
    bool ok = run_scenes(first_seed, seeds, days, true);
    return !(run_scenes(first_seed, seeds, days, false) && ok);
}
