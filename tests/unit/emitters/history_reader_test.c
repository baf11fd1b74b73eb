#include "features/emitters/from_history/history_reader.h"

#include "support/emitters.h"
#include "support/history.h"
#include "support/interference.h"

enum {
    BINS = 128,
    CARRIER = 1, /* the emitters' ids */
    BEACON,
    CARRIER_BIN = 40,
    BEACON_BIN = 90,
};

struct rows {
    int64_t from_s, to_s;
    uint32_t row_s;
    bool is_imported;
    bool lacks_carrier;
    int other_bin; /* of a second beacon, or 0 */
};

/* A beacon sends for two rows in twenty. */
static void store_rows(const char *folder, struct rows rows)
{
    struct database *db = open_history(folder);
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)(rows.to_s - rows.from_s));
    g_autoptr(GPtrArray) list = history_rows_new();
    struct history_grid grid = grid_at(50e6, BINS);
    grid.basis = OCCUPANCY_SAMPLED;
    grid.is_imported = rows.is_imported;
    for (int64_t at_s = rows.from_s; at_s < rows.to_s; at_s += rows.row_s) {
        int64_t slot = (at_s - rows.from_s) / rows.row_s % 20 / 2;
        float power[BINS];
        for (int bin = 0; bin < BINS; bin++) {
            bool is_on = (bin == CARRIER_BIN && !rows.lacks_carrier) ||
                         (bin == BEACON_BIN && slot == 3) ||
                         (bin && bin == rows.other_bin && slot == 6);
            power[bin] = (float)(1e-9 * (scene_noise(random, 300) + 100 * is_on));
        }
        struct row_time time = {at_s, rows.row_s, (float)rows.row_s};
        g_ptr_array_add(list, history_row_from_power(&grid, time, power, power));
    }
    scene_store(db, list, rows.to_s);
    database_close(db);
}

static void read_rows(struct air *air, struct history_reader *reader, const char *folder,
                      bool is_sweeping)
{
    atomic_bool is_cancelled = false;
    history_reader_run(reader, &(struct history_source){folder, NULL, &is_cancelled}, is_sweeping,
                       air->time_s);
    air_take_notices(air);
}

/* With a restart each time. */
static void import_hours(struct air *air, const char *folder, int64_t from, int64_t to,
                         int other_bin)
{
    if (from < to)
        store_rows(folder, (struct rows){EPOCH_S + from * 3600, EPOCH_S + to * 3600, 30, true,
                                         .other_bin = other_bin});
    struct history_reader *reader = history_reader_create(air->inventory, folder);
    read_rows(air, reader, folder, false);
    history_reader_save(reader);
    history_reader_destroy(reader);
}

static double minutes_of(const struct air *air, uint64_t id)
{
    g_autoptr(cJSON) json = inventory_get(air->inventory, id, EMITTER_DETAIL);
    double minutes = 0;
    for (const cJSON *hour = cJSON_GetObjectItem(json, "hours")->child; hour; hour = hour->next)
        minutes += hour->valuedouble;
    return minutes;
}

static void logs_that_fill_a_gap_are_counted_once(void **state)
{
    struct air air = air_new(0);
    import_hours(&air, *state, 0, 4, 0);
    import_hours(&air, *state, 16, 20, 0);
    assert_near(minutes_of(&air, CARRIER), 8 * 60, 1);
    import_hours(&air, *state, 8, 12, 110);
    assert_int_equal(count_listed(&air), 3);
    assert_near(number_of(&air, BEACON, "count"), 12 * 6, 0);
    import_hours(&air, *state, 4, 8, 0);
    import_hours(&air, *state, 12, 16, 0);
    import_hours(&air, *state, 0, 0, 0);
    assert_near(number_of(&air, BEACON, "count"), 20 * 6, 0);
    assert_near(number_of(&air, BEACON, "period_s"), 600, 1);
    assert_near(number_of(&air, CARRIER, "count"), 1, 0);
    assert_near(minutes_of(&air, CARRIER), 20 * 60, 1);
    assert_alerts(&air, 0, 0, 0);
    inventory_destroy(air.inventory);
}

static void a_sweep_gives_emitters_and_alerts_but_none_for_a_pause(void **state)
{
    struct air air = air_new(300);
    struct history_reader *reader = history_reader_create(air.inventory, *state);
    const struct rows steps[] = {{0, .to_s = 600},
                                 {600, .to_s = 1200},
                                 {4800, .to_s = 4840},
                                 {4840, .to_s = 5400},
                                 {5400, 5520, .lacks_carrier = true, .other_bin = 110},
                                 {5520, 5640, .lacks_carrier = true, .other_bin = 110},
                                 {5640, 5760, .other_bin = 110}};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        struct rows rows = steps[i];
        rows.from_s += EPOCH_S;
        rows.to_s += EPOCH_S;
        rows.row_s = 1;
        store_rows(*state, rows);
        air.time_s = (double)rows.to_s;
        read_rows(&air, reader, *state, true);
        assert_int_equal(count_listed(&air), 2 + (i >= 4));
        assert_alerts(&air, i >= 4, i >= 5, i >= 6);
    }
    assert_near(number_of(&air, CARRIER, "frequency_hz"), 50e6 + CARRIER_BIN * 1000, 100);
    assert_near(number_of(&air, CARRIER, "count"), 2, 0);
    assert_near(minutes_of(&air, CARRIER), 32, 0.5);
    assert_near(number_of(&air, BEACON, "period_s"), 20, 0.2);
    assert_near(number_of(&air, BEACON, "count"), 108, 0);
    history_reader_destroy(reader);
    inventory_destroy(air.inventory);
}

static void a_sweep_goes_on_after_the_clock_is_set_back(void **state)
{
    struct air air = air_new(0);
    struct history_reader *reader = history_reader_create(air.inventory, *state);
    for (int64_t step = 0; step < 3; step++) {
        int64_t from_s = EPOCH_S + (step ? 200 * step : 86400);
        store_rows(*state,
                   (struct rows){from_s, from_s + 200, 1, .other_bin = step == 2 ? 110 : 0});
        air.time_s = (double)from_s + 200;
        read_rows(&air, reader, *state, true);
    }
    assert_int_equal(count_listed(&air), 3);
    history_reader_destroy(reader);
    inventory_destroy(air.inventory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        folder_test(logs_that_fill_a_gap_are_counted_once),
        folder_test(a_sweep_gives_emitters_and_alerts_but_none_for_a_pause),
        folder_test(a_sweep_goes_on_after_the_clock_is_set_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
