#include "features/events/store.h"

#include <glib.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/fsuid.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/unit.h"

static const double roomy_bytes = 100e6;

/* A file as the first release wrote it. */
static const char format_1[] =
    "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA application_id = 0x53704576; PRAGMA user_version = 1;"
    "CREATE TABLE events (id INTEGER PRIMARY KEY, time REAL, duration_s REAL, frequency_hz REAL,"
    " bandwidth_hz REAL, peak_dbfs REAL, peak_hz REAL, snr_db REAL, truncated INTEGER, rules TEXT);"
    "CREATE TABLE spans (block INTEGER PRIMARY KEY, from_time REAL, to_time REAL);"
    "CREATE TABLE counter (next_id INTEGER); INSERT INTO counter VALUES (2000);"
    "INSERT INTO events VALUES (1500, 1798227000.25, 0.5, 10489550001, 2700, -31.5, 10489550100,"
    " 22.5, 1, '[\"beacon\"]'); INSERT INTO spans VALUES (1, 1798227000.25, 1798227000.75);"
    "PRAGMA journal_mode = WAL";

struct place {
    char *folder, *path;
};

static int make_place(void **state)
{
    struct place *place = *state = g_new(struct place, 1);
    place->folder = g_dir_make_tmp("events-XXXXXX", NULL);
    place->path = g_build_filename(place->folder, "events.db", NULL);
    return 0;
}

/* Returns the size of its files. */
static size_t visit_files(const struct place *place, bool removes)
{
    size_t bytes = 0;
    g_autoptr(GDir) listing = g_dir_open(place->folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(place->folder, name, NULL);
        GStatBuf file;
        bytes += g_stat(path, &file) == 0 ? (size_t)file.st_size : 0;
        if (removes)
            g_remove(path);
    }
    return bytes;
}

static int remove_place(void **state)
{
    g_autofree struct place *place = *state;
    visit_files(place, true);
    g_rmdir(place->folder);
    g_free(place->folder);
    g_free(place->path);
    return 0;
}

static struct event_store *open_store(const struct place *place, double quota_bytes)
{
    struct error err;
    struct event_store *store = event_store_open(place->folder, quota_bytes, 1, &err);
    assert_non_null(store);
    return store;
}

static void run_sql(const struct place *place, const char *sql)
{
    sqlite3 *db = NULL;
    sqlite3_open(place->path, &db);
    assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);
}

static uint64_t add_some(struct event_store *store, int count)
{
    struct event_record record = {
        .event = {1798227000.123, 0.0123, 433920000, 10000, -20.123, 433920001, 20.123}};
    for (int i = 0; i < count; i++)
        event_store_add(store, &record);
    return record.id;
}

static bool collect(void *records, const struct event_record *record)
{
    g_ptr_array_add(records, event_record_copy(record));
    return true;
}

static GPtrArray *list(struct event_store *store, struct event_query query)
{
    GPtrArray *records = g_ptr_array_new_with_free_func(g_free);
    struct error err;
    if (!event_store_list(store, &query, collect, records, &err))
        fail_msg("%s", err.text);
    return records;
}

static uint64_t id_at(const GPtrArray *records, guint index)
{
    return ((const struct event_record *)records->pdata[index])->id;
}

static struct error wait_for_error(struct event_store *store, bool is_wanted)
{
    while ((event_store_get_status(store).error.code != ERROR_NONE) != is_wanted)
        g_usleep(2000);
    return event_store_get_status(store).error;
}

static struct event_query random_query(GRand *random)
{
    struct event_query query = event_query_all();
    query.is_newest_first = g_rand_boolean(random);
    if (g_rand_boolean(random)) {
        query.from_s = g_rand_double_range(random, 0, 3000);
        query.to_s = query.from_s + g_rand_double_range(random, 0, 100);
    }
    if (g_rand_boolean(random)) {
        query.band.start_hz = g_rand_int_range(random, 0, 1000);
        query.band.stop_hz = query.band.start_hz + 20;
    }
    if (g_rand_boolean(random)) {
        query.after = (uint64_t)g_rand_int_range(random, 0, 4000);
        query.before = query.after + (uint64_t)g_rand_int_range(random, 0, 2000);
    }
    query.min_snr_db = g_rand_int_range(random, -10, 30);
    query.rule = g_rand_int_range(random, 0, 4) ? NULL : "b";
    return query;
}

static bool is_asked_for(const struct event_query *query, const struct event_record *record)
{
    const struct event *event = &record->event;
    double half_hz = event->bandwidth_hz / 2;
    return record->id > query->after && record->id < query->before &&
           MAX(event->time_s, query->from_s) <
               MIN(event->time_s + event->duration_s, query->to_s) &&
           MAX(event->frequency_hz - half_hz, query->band.start_hz) <
               MIN(event->frequency_hz + half_hz, query->band.stop_hz) &&
           event->snr_db >= query->min_snr_db && (!query->rule || record->id % 3 == 0);
}

static void listings_agree_with_a_plain_search(void **state)
{
    enum {
        WRITTEN = 3500,
        COUNT = WRITTEN + 300
    };
    static const char *const rules[] = {"[\"a\",\"b\"]", NULL, "[\"bb\"]"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree struct event_record *all = g_new(struct event_record, COUNT);
    struct event_store *store = open_store(*state, roomy_bytes);
    for (int i = 0; i < COUNT; i++) {
        if (i == WRITTEN) {
            event_store_destroy(store);
            store = open_store(*state, roomy_bytes);
        }
        /* The clock is set back on the way. */
        all[i] =
            (struct event_record){.event = {.time_s = i % 2500 + g_rand_double_range(random, -5, 0),
                                            .duration_s = g_rand_double_range(random, 0.01, 5),
                                            .frequency_hz = g_rand_int_range(random, 0, 1000),
                                            .bandwidth_hz = g_rand_int_range(random, 1, 50),
                                            .snr_db = g_rand_int_range(random, 0, 40)},
                                  .rules = rules[(i + 1) % 3]};
        event_store_add(store, &all[i]);
        assert_int_equal(all[i].id, i + 1);
    }

    guint total = 0;
    for (int round = 0; round < 100; round++) {
        struct event_query query = random_query(random);
        g_autoptr(GPtrArray) found = list(store, query);
        guint next = 0;
        for (int i = 0; i < COUNT; i++) {
            const struct event_record *record = &all[query.is_newest_first ? COUNT - 1 - i : i];
            if (!is_asked_for(&query, record))
                continue;
            assert_true(next < found->len);
            assert_int_equal(id_at(found, next++), record->id);
        }
        assert_int_equal(next, found->len);
        total += next;
    }
    assert_true(total > COUNT);
    event_store_destroy(store);
}

static void the_quota_drops_the_oldest(void **state)
{
    const double quota_bytes = 0.3e6;
    struct event_store *store = open_store(*state, quota_bytes);
    uint64_t newest = 0;
    for (int batch = 0; batch < 20; batch++) {
        struct event_store_status before = event_store_get_status(store);
        newest = add_some(store, EVENT_STORE_MAX_WAITING / 8 + 1);
        for (int i = 0; i < 100 && event_store_get_status(store).stored == before.stored; i++)
            g_usleep(1000);
    }
    event_store_close(store);
    assert_in_range(visit_files(*state, false), quota_bytes / 2, quota_bytes);
    uint64_t stored = event_store_get_status(store).stored;
    g_autoptr(GPtrArray) kept = list(store, event_query_all());
    assert_int_equal(kept->len, stored);
    assert_int_equal(id_at(kept, kept->len - 1), newest);
    event_store_destroy(store);

    store = open_store(*state, 0.1e6);
    /* Closing gives up on a file that is still being checked. */
    for (int i = 0; i < 60000 && event_store_get_status(store).stored == 0; i++)
        g_usleep(1000);
    event_store_destroy(store);
    assert_in_range(visit_files(*state, false), 20000, 0.1e6);
}

static void the_first_format_still_opens(void **state)
{
    run_sql(*state, format_1);
    struct event_store *store = open_store(*state, roomy_bytes);
    assert_int_equal(add_some(store, 1), 2000);
    g_autoptr(GPtrArray) found = list(store, event_query_all());
    assert_int_equal(found->len, 2);
    cJSON *json = event_record_to_json(found->pdata[0]);
    char *text = cJSON_PrintUnformatted(json);
    assert_string_equal(text, "{\"time\":1798227000.25,\"duration_s\":0.5,\"frequency_hz\":"
                              "10489550001,\"bandwidth_hz\":2700,\"peak_dbfs\":-31.5,\"peak_hz\":"
                              "10489550100,\"snr_db\":22.5,\"truncated\":true,\"id\":1500,"
                              "\"rules\":[\"beacon\"]}");
    cJSON_free(text);
    cJSON_Delete(json);
    event_store_close(store);
    assert_int_equal(event_store_get_status(store).stored, 2);
    event_store_destroy(store);
}

static GBytes *read_file(const struct place *place)
{
    char *bytes = NULL;
    size_t size = 0;
    assert_true(g_file_get_contents(place->path, &bytes, &size, NULL));
    return g_bytes_new_take(bytes, size);
}

static void assert_left_alone(const struct place *place, const char *reason)
{
    g_autoptr(GBytes) before = read_file(place);
    struct event_store *store = open_store(place, 0.1e6);
    add_some(store, 10);
    assert_contains(wait_for_error(store, true).text, reason);
    struct event_query query = event_query_all();
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    struct error err;
    assert_false(event_store_list(store, &query, collect, found, &err));
    assert_contains(err.text, reason);
    event_store_destroy(store);
    g_autoptr(GBytes) after = read_file(place);
    assert_true(g_bytes_equal(before, after));
    visit_files(place, true);
}

static void a_file_that_is_not_sound_is_left_alone(void **state)
{
    const struct place *place = *state;
    run_sql(place, format_1);
    run_sql(place, "PRAGMA user_version = 2");
    assert_left_alone(place, "newer");
    run_sql(place, "CREATE TABLE recipes (name)");
    assert_left_alone(place, "damaged");
    assert_true(g_file_set_contents(place->path, "neither empty nor a database", -1, NULL));
    assert_left_alone(place, "damaged");

    for (int is_cut = 0; is_cut < 2; is_cut++) {
        struct event_store *store = open_store(place, roomy_bytes);
        add_some(store, 3000);
        event_store_destroy(store);
        size_t size = 0;
        g_autofree char *bytes = g_bytes_unref_to_data(read_file(place), &size);
        memset(bytes + size / 2, 0x55, 8192);
        assert_true(g_file_set_contents(place->path, bytes, (gssize)size >> is_cut, NULL));
        assert_left_alone(place, "damaged");
    }
}

static void events_wait_out_a_full_disk(void **state)
{
    struct event_store *store = open_store(*state, roomy_bytes);
    add_some(store, 1);
    while (event_store_get_status(store).stored < 1)
        g_usleep(1000);

    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){8192, usual.rlim_max});
    uint64_t newest = add_some(store, EVENT_STORE_MAX_WAITING + 100);
    struct error err = wait_for_error(store, true);
    g_autoptr(GPtrArray) meanwhile = list(store, event_query_all());
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_contains(err.text, "disk");
    assert_int_equal(meanwhile->len, 1 + EVENT_STORE_MAX_WAITING);
    assert_int_equal(id_at(meanwhile, meanwhile->len - 1), newest);

    wait_for_error(store, false);
    assert_int_equal(event_store_get_status(store).stored, 1 + EVENT_STORE_MAX_WAITING);
    assert_int_equal(event_store_get_status(store).dropped, 100);
    event_store_destroy(store);
}

static void set_modes(const struct place *place, int folder_mode, int file_mode)
{
    g_autoptr(GDir) listing = g_dir_open(place->folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(place->folder, name, NULL);
        g_chmod(path, file_mode);
    }
    g_chmod(place->folder, folder_mode);
}

static void a_read_only_folder_is_still_listed(void **state)
{
    struct event_store *store = open_store(*state, roomy_bytes);
    add_some(store, 3);
    event_store_destroy(store);

    const uid_t nobody = 65534; /* since root ignores modes */
    set_modes(*state, 0555, 0444);
    setfsuid(nobody);
    store = open_store(*state, roomy_bytes);
    uint64_t unwritten = add_some(store, 1);
    struct error err = wait_for_error(store, true);
    struct event_query query = event_query_all();
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    event_store_list(store, &query, collect, found, &err);
    event_store_destroy(store);
    setfsuid(geteuid());
    set_modes(*state, 0700, 0600);
    assert_contains(err.text, "readonly");
    assert_int_equal(found->len, 4);

    store = open_store(*state, roomy_bytes);
    assert_int_not_equal(add_some(store, 1), unwritten);
    event_store_destroy(store);
}

static void two_stores_do_not_share_a_folder(void **state)
{
    run_sql(*state, format_1);
    struct event_store *first = open_store(*state, roomy_bytes);
    struct event_store *second = open_store(*state, roomy_bytes);
    assert_contains(wait_for_error(second, true).text, "another spectrumd");
    uint64_t ids[] = {1500, add_some(first, 1), add_some(second, 1)};
    event_store_destroy(first);
    event_store_close(second);
    g_autoptr(GPtrArray) found = list(second, event_query_all());
    assert_int_equal(found->len, G_N_ELEMENTS(ids));
    for (guint i = 0; i < G_N_ELEMENTS(ids); i++)
        assert_int_equal(id_at(found, i), ids[i]);
    event_store_destroy(second);
}

#define IN_A_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_place, remove_place)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_A_FOLDER(listings_agree_with_a_plain_search),
        IN_A_FOLDER(the_quota_drops_the_oldest),
        IN_A_FOLDER(the_first_format_still_opens),
        IN_A_FOLDER(a_file_that_is_not_sound_is_left_alone),
        IN_A_FOLDER(events_wait_out_a_full_disk),
        IN_A_FOLDER(a_read_only_folder_is_still_listed),
        IN_A_FOLDER(two_stores_do_not_share_a_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
