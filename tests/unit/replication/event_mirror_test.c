#include "features/replication/event_mirror.h"

#include "support/storage.h"

static const double epoch_s = 1798227000.12345;

static bool add(void *store, const struct event_record *record)
{
    return event_store_add_numbered(store, record);
}

static struct event_mirror open_mirror(const char *folder)
{
    struct event_store *store = event_store_open(folder, 100e6, 1, &(struct error){0});
    return (struct event_mirror){folder, store, add, .context = store};
}

/* Sends a site's file as a site does: what is new, and then what the hub asks for. The event with
 * id N is N seconds after `start_s`. */
static void send_file(struct event_mirror *mirror, int64_t file, double start_s, int64_t head)
{
    struct error err = {0};
    struct record_batch batch = {{head, head}, head, .file = file};
    assert_true(event_mirror_write(mirror, &batch, &err));
    g_autoptr(cJSON) array = cJSON_CreateArray();
    batch.range.from = mirror->position;
    for (int64_t id = batch.range.from + 1; id <= head; id++) {
        struct event_record record = {.id = (uint64_t)id,
                                      .event = {.time_s = epoch_s + start_s + (double)id,
                                                .duration_s = 0.02,
                                                .frequency_hz = 433.92e6}};
        cJSON_AddItemToArray(array, event_record_to_json(&record, 0));
    }
    g_autoptr(GBytes) body = batch.body = record_list_pack(array);
    g_autoptr(GBytes) payload = record_batch_encode(&batch);
    assert_true(record_batch_decode(payload, &batch, &err));
    assert_true(event_mirror_write(mirror, &batch, &err));
    assert_int_equal(mirror->position, head);
    g_bytes_unref(batch.body);
}

static bool append_time(void *text, const struct event_record *record)
{
    g_string_append_printf(text, " %.0f", record->event.time_s - epoch_s);
    return true;
}

static void assert_stored(const struct event_mirror *mirror, const char *times)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct event_query all = event_query_all();
    assert_true(event_store_list(mirror->store, &all, append_time, text, &(struct error){0}));
    assert_string_equal(text->str + 1, times);
}

static void restart(struct event_mirror *mirror)
{
    event_store_destroy(mirror->store);
    *mirror = open_mirror(mirror->folder);
}

static void a_new_file_that_has_overtaken_the_old_comes_whole(void **folder)
{
    struct event_mirror mirror = open_mirror(*folder);
    send_file(&mirror, 0, 0, 1);
    send_file(&mirror, 7, 0, 2);
    assert_int_equal(event_store_newest_id(mirror.store), 2);
    restart(&mirror);
    send_file(&mirror, 8, 100, 3);
    assert_stored(&mirror, "1 2 101 102 103");
    event_store_destroy(mirror.store);
}

static void a_source_that_comes_back_brings_nothing_twice(void **folder)
{
    struct event_mirror mirror = open_mirror(*folder);
    send_file(&mirror, 7, 0, 3);
    send_file(&mirror, 8, 100, 1);
    restart(&mirror);
    send_file(&mirror, 7, 0, 3);
    restart(&mirror);
    send_file(&mirror, 7, 0, 5);
    assert_stored(&mirror, "1 2 3 101 4 5");
    event_store_destroy(mirror.store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        folder_test(a_new_file_that_has_overtaken_the_old_comes_whole),
        folder_test(a_source_that_comes_back_brings_nothing_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
