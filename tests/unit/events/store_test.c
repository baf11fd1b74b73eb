#include "features/events/store.h"

#include <sys/fsuid.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/json.h"
#include "support/storage.h"

static const double large_quota_bytes = 100e6;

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

static struct event_store *open_store(const char *folder, double quota_bytes)
{
    struct error err;
    struct event_store *store = event_store_open(folder, quota_bytes, 1, &err);
    assert_non_null(store);
    return store;
}

static char *path_in(const char *folder)
{
    return g_build_filename(folder, "events.db", NULL);
}

static void create_format_1(const char *folder)
{
    g_autofree char *path = path_in(folder);
    run_sql(path, format_1);
}

static uint64_t add_some(struct event_store *store, int count)
{
    struct event_record record = {.event = {1798227000.123, 0.0123, 433920000, 10000, -20.123,
                                            433920001, 20.123, .clipping = CLIPPING_YES,
                                            .tuning = {.gain_db = 29.7, .calibration_db = NAN}},
                                  .capture = 7,
                                  .is_capture_truncated = true};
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

static struct error wait_for_error(struct event_store *store)
{
    wait_until(event_store_get_status(store).error.code != ERROR_NONE);
    return event_store_get_status(store).error;
}

/* Emitter N has the labels 2N - 1 and 2N. */
static uint64_t resolve_pair(void *context G_GNUC_UNUSED, const struct event_record *record)
{
    return (record->emitter + 1) / 2;
}

static GArray *list_pair(void *context G_GNUC_UNUSED, uint64_t id)
{
    const uint64_t labels[] = {2 * id, 2 * id - 1};
    return g_array_append_vals(g_array_new(false, false, sizeof id), labels, 2);
}

static const struct event_labeller pairs = {.resolve = resolve_pair, .labels = list_pair};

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
    query.modulation = g_rand_int_range(random, 0, 4) ? MODULATION_NONE : MODULATION_FSK;
    query.coding = g_rand_int_range(random, 0, 6) ? CODING_NONE : CODING_PWM;
    query.needs_messages = g_rand_int_range(random, 0, 6) == 0;
    query.needs_no_messages = g_rand_int_range(random, 0, 6) == 0;
    query.emitter = g_rand_boolean(random) ? 0 : (uint64_t)g_rand_int_range(random, 1, 3);
    query.labeller = &pairs;
    return query;
}

static bool is_expected(const struct event_query *query, const struct event_record *record)
{
    const struct event *event = &record->event;
    double half_hz = event->bandwidth_hz / 2;
    return record->id > query->after && record->id < query->before &&
           MAX(event->time_s, query->from_s) <
               MIN(event->time_s + event->duration_s, query->to_s) &&
           MAX(event->frequency_hz - half_hz, query->band.start_hz) <
               MIN(event->frequency_hz + half_hz, query->band.stop_hz) &&
           (!query->modulation || record->findings.modulation == MODULATION_FSK) &&
           (!query->coding || record->findings.coding == CODING_PWM) &&
           (!query->needs_messages || record->messages) &&
           (!query->needs_no_messages || !record->messages) &&
           (!query->emitter || (record->emitter + 1) / 2 == query->emitter) &&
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
    struct event_store *store = open_store(*state, large_quota_bytes);
    for (int i = 0; i < COUNT; i++) {
        if (i == WRITTEN) {
            event_store_destroy(store);
            store = open_store(*state, large_quota_bytes);
        }
        /* The clock is set back on the way. */
        all[i] = (struct event_record){
            .event = {.time_s = i % 2500 + g_rand_double_range(random, -5, 0),
                      .duration_s = g_rand_double_range(random, 0.01, 5),
                      .frequency_hz = g_rand_int_range(random, 0, 1000),
                      .bandwidth_hz = g_rand_int_range(random, 1, 50),
                      .snr_db = g_rand_int_range(random, 0, 40)},
            .rules = rules[(i + 1) % 3],
            .findings = {g_rand_int_range(random, 0, 4), g_rand_int_range(random, 0, 3)},
            .messages = g_rand_boolean(random) ? "[{}]" : NULL,
            .emitter = (uint64_t)g_rand_int_range(random, 0, 5)};
        event_store_add(store, &all[i]);
        assert_int_equal(all[i].id, i + 1);
    }

    guint total = 0;
    for (int round = 0; round < 200; round++) {
        struct event_query query = random_query(random);
        g_autoptr(GPtrArray) found = list(store, query);
        guint next = 0;
        for (int i = 0; i < COUNT; i++) {
            const struct event_record *record = &all[query.is_newest_first ? COUNT - 1 - i : i];
            if (!is_expected(&query, record))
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

static uint64_t newest_written(const char *folder)
{
    struct database *db = database_open_reader(&events_schema, folder);
    int64_t id = db ? database_run(db, "SELECT max(id) FROM events", NO_VALUES) : 0;
    database_close(db);
    return (uint64_t)id;
}

static void the_quota_drops_the_oldest(void **state)
{
    const double quota_bytes = 0.3e6;
    struct event_store *store = open_store(*state, quota_bytes);
    uint64_t newest = 0;
    for (int batch = 0; batch < 20; batch++) {
        newest = add_some(store, 500);
        event_store_set_quota(store, quota_bytes - batch % 2 - 1); /* which writes at once */
        wait_until(newest_written(*state) == newest);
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
    wait_until(event_store_get_status(store).stored > 0);
    event_store_destroy(store);
    assert_in_range(visit_files(*state, false), 20000, 0.1e6);
}

static void a_noisy_hour_does_not_push_out_the_others(void **state)
{
    const double quota_bytes = 0.3e6;
    struct event_store *store = open_store(*state, quota_bytes);
    for (int i = 0; i < 300; i++)
        event_store_add(store, &(struct event_record){
                                   .event = {.time_s = 1798000000 + 600 * i, .bandwidth_hz = 1}});
    for (int batch = 0; batch < 20; batch++) {
        uint64_t newest = add_some(store, 500);
        event_store_set_quota(store, quota_bytes - batch % 2 - 1);
        wait_until(newest_written(*state) == newest);
    }
    event_store_close(store);
    assert_in_range(visit_files(*state, false), quota_bytes / 2, quota_bytes);
    g_autoptr(GPtrArray) kept = list(store, event_query_all());
    assert_true(id_at(kept, 299) == 300 && id_at(kept, 300) > 5000 &&
                id_at(kept, kept->len - 1) == 10300);
    event_store_destroy(store);
}

static void even_hours_go_oldest_first(void **state)
{
    struct event_store *store = open_store(*state, 0.15e6);
    for (int i = 0; i < 4000; i++)
        event_store_add(store, &(struct event_record){
                                   .event = {.time_s = 1798000000.5 + 60 * i, .bandwidth_hz = 1}});
    event_store_set_quota(store, 0.15e6 - 1);
    wait_until(newest_written(*state) == 4000);
    event_store_close(store);
    g_autoptr(GPtrArray) kept = list(store, event_query_all());
    assert_in_range(kept->len, 500, 3500);
    assert_int_equal(id_at(kept, 0), 4001 - kept->len);
    event_store_destroy(store);
}

static void ids_that_were_given_out_are_not_reused_after_a_crash(void **state)
{
    struct event_store *store = open_store(*state, large_quota_bytes);
    add_some(store, 1);
    wait_until(event_store_get_status(store).stored == 1);
    uint64_t unwritten = add_some(store, 100);
    struct database *db = database_open_reader(&events_schema, *state);
    assert_true((uint64_t)database_run(db, "SELECT next_id FROM counter", NO_VALUES) > unwritten);
    database_close(db);
    event_store_destroy(store);
}

static void the_first_format_still_opens(void **state)
{
    create_format_1(*state);
    struct event_store *store = open_store(*state, large_quota_bytes);
    assert_int_equal(add_some(store, 1), 2000);
    wait_until(event_store_get_status(store).stored == 2);
    g_autoptr(GPtrArray) found = list(store, event_query_all());
    assert_int_equal(found->len, 2);
    cJSON *json = event_record_to_json(found->pdata[0], EVENT_VIEW_ALL);
    char *text = cJSON_PrintUnformatted(json);
    assert_string_equal(
        text, "{\"time\":1798227000.25,\"duration_s\":0.5,\"frequency_hz\":"
              "10489550001,\"bandwidth_hz\":2700,\"peak_dbfs\":-31.5,\"peak_hz\":"
              "10489550100,\"snr_db\":22.5,\"truncated\":true,\"clipping\":null,"
              "\"gain_db\":null,\"calibration_db\":null,\"peak_dbm\":null,"
              "\"modulation\":null,\"coding\":null,\"symbol_rate_hz\":null,\"deviation_hz\":null,"
              "\"levels\":null,\"carrier_hz\":null,\"pulse_widths_s\":null,\"gap_widths_s\":null,"
              "\"rtl_433_flex\":null,\"messages\":null,\"emitter\":null,\"id\":1500,"
              "\"rules\":[\"beacon\"]}");
    cJSON_free(text);
    cJSON_Delete(json);
    const struct event_record *old = found->pdata[0], *added = found->pdata[1];
    assert_true(old->capture == 1500 && added->capture == 7 && added->is_capture_truncated);
    assert_true(added->event.clipping == CLIPPING_YES && added->event.tuning.gain_db == 29.7 &&
                isnan(added->event.tuning.calibration_db));
    struct database *db = database_open_reader(&events_schema, *state);
    assert_int_equal(database_run(db, "SELECT sum(count) FROM hours", NO_VALUES), 2);
    database_close(db);
    event_store_close(store);
    assert_int_equal(event_store_get_status(store).stored, 2);
    event_store_destroy(store);
}

static struct event_record *from_text(const char *text, struct error *err)
{
    g_autoptr(cJSON) json = cJSON_Parse(text);
    assert_non_null(json);
    return event_record_from_json(json, err);
}

static const char from_site[] =
    "{\"time\":1798227000.25,\"duration_s\":0.5,\"frequency_hz\":433920000,\"bandwidth_hz\":2700,"
    "\"peak_dbfs\":-31.5,\"peak_hz\":433920100,\"snr_db\":22.5,\"truncated\":true,"
    "\"clipping\":false,\"gain_db\":30,\"calibration_db\":-10,\"peak_dbm\":-41.5,"
    "\"modulation\":\"ook\",\"coding\":\"ppm\",\"symbol_rate_hz\":1200.5,\"deviation_hz\":900,"
    "\"levels\":2,\"carrier_hz\":433920050,\"pulse_widths_s\":[0.0005],"
    "\"gap_widths_s\":[0.001,0.002],\"rtl_433_flex\":\"n=x,m=OOK_PPM\","
    "\"messages\":[{\"decoder\":\"d\",\"id\":7}],\"emitter\":12,\"id\":900,\"rules\":[\"a\"]}";

static void a_sites_record_keeps_its_id_and_every_field(void **state)
{
    struct error err;
    g_autofree struct event_record *record = from_text(from_site, &err);
    struct event_store *store = open_store(*state, large_quota_bytes);
    assert_int_equal(event_store_newest_id(store), 0);
    assert_true(event_store_add_numbered(store, record));
    event_store_destroy(store);

    store = open_store(*state, large_quota_bytes);
    assert_int_equal(event_store_newest_id(store), 900);
    g_autoptr(GPtrArray) found = list(store, event_query_all());
    g_autoptr(cJSON) stored = event_record_to_json(found->pdata[0], EVENT_VIEW_ALL);
    g_autoptr(cJSON) sent = cJSON_Parse(from_site);
    assert_true(cJSON_Compare(stored, sent, true));
    event_store_destroy(store);
}

static void a_malformed_record_is_refused(void **state G_GNUC_UNUSED)
{
    g_autofree char *long_name = g_strdup_printf("[\"%0*d\"]", EVENT_MAX_TEXT_BYTES, 0);
    const char *const flaws[][2] = {
        {"id", "0"},          {"id", "1.5"},          {"id", "1e300"},   {"time", "null"},
        {"duration_s", "-1"}, {"snr_db", "\"high\""}, {"emitter", "-3"}, {"messages", "[1]"},
        {"messages", "{}"},   {"rules", long_name}};
    for (size_t i = 0; i < G_N_ELEMENTS(flaws); i++) {
        g_autoptr(cJSON) json = cJSON_Parse(from_site);
        cJSON_ReplaceItemInObject(json, flaws[i][0], cJSON_Parse(flaws[i][1]));
        struct error err;
        assert_null(event_record_from_json(json, &err));
        assert_contains(err.text, flaws[i][0]);
    }
    assert_null(from_text("[]", &(struct error){0}));
}

/* The listing itself would not come across the damage. */
static void a_damaged_file_is_not_listed(void **state)
{
    struct event_store *store = open_store(*state, large_quota_bytes);
    add_some(store, 3000);
    event_store_destroy(store);
    g_autofree char *path = path_in(*state);
    size_t size = 0;
    g_autofree char *bytes = g_bytes_unref_to_data(read_file(path), &size);
    memset(bytes + size / 2, 0x55, 8192);
    assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));

    store = open_store(*state, 0.1e6);
    assert_contains(wait_for_error(store).text, "damaged");
    struct event_query query = event_query_all();
    query.before = 2;
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    struct error err;
    assert_false(event_store_list(store, &query, collect, found, &err));
    assert_contains(err.text, "damaged");
    event_store_destroy(store);
}

static void events_wait_out_a_full_disk(void **state)
{
    struct event_store *store = open_store(*state, large_quota_bytes);
    add_some(store, 1);
    wait_until(event_store_get_status(store).stored == 1);

    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){8192, usual.rlim_max});
    uint64_t newest = add_some(store, EVENT_STORE_MAX_WAITING + 100);
    struct error err = wait_for_error(store);
    g_autoptr(GPtrArray) meanwhile = list(store, event_query_all());
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_contains(err.text, "disk");
    assert_true(meanwhile->len >= 1 + EVENT_STORE_MAX_WAITING); /* more during a retry */
    assert_int_equal(id_at(meanwhile, meanwhile->len - 1), newest);

    event_store_close(store);
    struct event_store_status status = event_store_get_status(store);
    assert_true(status.stored > EVENT_STORE_MAX_WAITING);
    assert_int_equal(status.stored + status.dropped, newest);
    event_store_destroy(store);
}

static void set_modes(const char *folder, int folder_mode, int file_mode)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_chmod(path, file_mode);
    }
    g_chmod(folder, folder_mode);
}

static void a_read_only_folder_is_still_listed(void **state)
{
    struct event_store *store = open_store(*state, large_quota_bytes);
    add_some(store, 3);
    event_store_destroy(store);

    const uid_t nobody = 65534; /* since root ignores modes */
    set_modes(*state, 0555, 0444);
    setfsuid(nobody);
    store = open_store(*state, large_quota_bytes);
    uint64_t unwritten = add_some(store, 1);
    struct error err = wait_for_error(store);
    struct event_query query = event_query_all();
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    event_store_list(store, &query, collect, found, &err);
    event_store_destroy(store);
    setfsuid(geteuid());
    set_modes(*state, 0700, 0600);
    assert_contains(err.text, "read-only");
    assert_int_equal(found->len, 4);

    store = open_store(*state, large_quota_bytes);
    assert_int_not_equal(add_some(store, 1), unwritten);
    event_store_destroy(store);
}

static void the_first_format_is_listed_where_it_cannot_be_migrated(void **state)
{
    create_format_1(*state);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    /* An open connection keeps the log's index, which is larger than the limit. */
    struct database *db = database_open_reader(&events_schema, *state);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){8192, usual.rlim_max});
    struct event_store *store = open_store(*state, large_quota_bytes);
    struct error err = wait_for_error(store);
    g_autoptr(GPtrArray) found = list(store, event_query_all());
    event_store_destroy(store);
    setrlimit(RLIMIT_FSIZE, &usual);
    database_close(db);
    assert_contains(err.text, "disk");
    assert_true(found->len == 1 && id_at(found, 0) == 1500);

    store = open_store(*state, large_quota_bytes);
    add_some(store, 1);
    wait_until(event_store_get_status(store).stored == 2);
    event_store_destroy(store);
}

static void two_stores_do_not_share_a_folder(void **state)
{
    create_format_1(*state);
    struct event_store *first = open_store(*state, large_quota_bytes);
    struct event_store *second = open_store(*state, large_quota_bytes);
    assert_contains(wait_for_error(second).text, "another spectrumd");
    uint64_t ids[] = {1500, add_some(first, 1), add_some(second, 1)};
    event_store_destroy(first);
    event_store_close(second);
    g_autoptr(GPtrArray) found = list(second, event_query_all());
    assert_int_equal(found->len, G_N_ELEMENTS(ids));
    for (guint i = 0; i < G_N_ELEMENTS(ids); i++)
        assert_int_equal(id_at(found, i), ids[i]);
    event_store_destroy(second);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        folder_test(listings_agree_with_a_plain_search),
        folder_test(the_quota_drops_the_oldest),
        folder_test(a_noisy_hour_does_not_push_out_the_others),
        folder_test(even_hours_go_oldest_first),
        folder_test(ids_that_were_given_out_are_not_reused_after_a_crash),
        folder_test(the_first_format_still_opens),
        folder_test(a_sites_record_keeps_its_id_and_every_field),
        cmocka_unit_test(a_malformed_record_is_refused),
        folder_test(a_damaged_file_is_not_listed),
        folder_test(events_wait_out_a_full_disk),
        folder_test(a_read_only_folder_is_still_listed),
        folder_test(the_first_format_is_listed_where_it_cannot_be_migrated),
        folder_test(two_stores_do_not_share_a_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
