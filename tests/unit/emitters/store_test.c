#include "features/emitters/store.h"

#include "support/emitters.h"
#include "support/storage.h"

static struct emitter_store *open_store(const char *folder, const struct air *air)
{
    struct error err;
    struct emitter_store *store = emitter_store_open(folder, air->inventory, &err);
    assert_non_null(store);
    return store;
}

static struct emitter_store *restart(const char *folder, struct air *air,
                                     struct emitter_store *store)
{
    inventory_flush(air->inventory);
    emitter_store_destroy(store);
    inventory_destroy(air->inventory);
    air_open(air, 600);
    return open_store(folder, air);
}

static void assert_same(struct inventory *a, struct inventory *b, unsigned view)
{
    struct inventory_filter filter = inventory_filter_all();
    g_autoptr(GString) first = inventory_print(a, &filter, view);
    g_autoptr(GString) second = inventory_print(b, &filter, EMITTER_PRIVATE);
    assert_string_equal(first->str, second->str);
}

static void a_restart_changes_nothing(void **state)
{
    struct air air = air_new(600);
    struct emitter_store *store = open_store(*state, &air);
    struct device *one = air_add(&air, 0, 31, 1, 434.1e6), *twin = air_add(&air, 1, 31, 9, 434.1e6);
    struct device *bell = air_add(&air, 2, 0, 0, 433.7e6), *gone = air_add(&air, 3, 20, 0, 434.3e6);
    gone->id = 5;
    air_run(&air, 900);
    uint64_t ids[] = {emitter_of(&air, &one->last), emitter_of(&air, &twin->last)};
    gone->period_s = 0;
    for (int i = 0; i < 3; i++) {
        air_send(&air, bell, air.time_s);
        air_run(&air, 100 + 171 * i * i);
        uint64_t revision = inventory_revision(air.inventory);
        store = restart(*state, &air, store);
        assert_true(inventory_revision(air.inventory) > revision);
        air.is_unplugged = true;
        air_run(&air, 500);
        air.is_unplugged = false;
    }
    air_run(&air, 300);
    assert_alerts(&air, 1, 1, 0);
    assert_int_equal(emitter_of(&air, &bell->first), 4);
    assert_int_equal(emitter_of(&air, &one->last), ids[0]);
    assert_int_equal(emitter_of(&air, &twin->last), ids[1]);
    assert_int_equal(emitter_of(&air, &twin->first), ids[1]);
    assert_near(number_of(&air, emitter_of(&air, &gone->last), "identity"), 5, 0);

    struct error err;
    assert_true(inventory_delete(air.inventory, 4, &err));
    store = restart(*state, &air, store);
    air_add(&air, 4, 10, 0, 433.6e6);
    air_run(&air, 60);
    assert_null(inventory_get(air.inventory, 4, 0));
    assert_int_equal(emitter_of(&air, &air.devices[4].first), 5);
    emitter_store_destroy(store);
    inventory_destroy(air.inventory);
}

static void a_damaged_file_is_left_alone_until_it_is_moved(void **state)
{
    g_autofree char *path = database_path(&emitters_schema, *state), *after = NULL;
    g_autofree char *rubbish = g_strnfill(8192, 'x');
    assert_true(g_file_set_contents(path, rubbish, -1, NULL));
    struct air air = air_new(0);
    struct emitter_store *store = open_store(*state, &air);
    air_add(&air, 0, 10, 1, 434.1e6);
    air_run(&air, 60);
    struct error err;
    assert_false(emitter_store_sync(store, &err));
    assert_true(g_file_get_contents(path, &after, NULL, NULL));
    assert_string_equal(after, rubbish);
    g_unlink(path);
    store = restart(*state, &air, store);
    assert_near(number_of(&air, 1, "count"), 6, 0);
    emitter_store_destroy(store);
    inventory_destroy(air.inventory);
}

/* As text, as the broker carries them. */
static void mirror(const struct air *site, struct air *hub, uint64_t *after, unsigned view)
{
    for (uint64_t until = inventory_revision(site->inventory); *after < until;) {
        g_autoptr(cJSON) change = inventory_next_change(site->inventory, after, until, view);
        if (!change)
            break;
        char *text = cJSON_PrintUnformatted(change);
        struct error err;
        g_autoptr(cJSON) item = json_parse(text, strlen(text), &err);
        assert_true(view || !strstr(text, "\"M\""));
        cJSON_free(text);
        assert_true(inventory_apply_change(hub->inventory, item, &err));
    }
    air_take_notices(hub);
    assert_same(site->inventory, hub->inventory, view);
}

static void a_hub_mirrors_a_site(void **state G_GNUC_UNUSED)
{
    struct air site = air_new(3600), hub = air_new(0);
    for (int i = 0; i < 5; i++)
        air_add(&site, i, 20 + i, i, 433.7e6 + 1e5 * i)->id = 10 + i;
    uint64_t after = 0;
    air_run(&site, 300);
    mirror(&site, &hub, &after, 0);
    site.devices[0].snr_db = 0;
    struct error err;
    regroup(&site, 2, "{\"merge\": [3]}");
    site.devices[4].period_s = 0;
    assert_true(inventory_delete(site.inventory, 5, &err));
    air_run(&site, 300);
    mirror(&site, &hub, &after, EMITTER_PRIVATE);
    assert_int_equal(emitter_of(&hub, &site.devices[2].first), 2);
    site.devices[0].snr_db = 30;
    air_run(&site, 60);
    mirror(&site, &hub, &after, EMITTER_PRIVATE);
    after = 0;
    mirror(&site, &hub, &after, EMITTER_PRIVATE);
    assert_alerts(&hub, 0, 1, 1);

    static const char *const wrong[] = {
        "[]",
        "{\"id\": 1}",
        "{\"parts\": [{\"label\": 1}]}",
        "{\"id\": 1e300, \"parts\": []}",
        "{\"id\": 1, \"parts\": [7]}",
        "{\"id\": 1, \"parts\": [{\"label\": 1, \"kind\": 3}]}",
        "{\"id\": 1, \"parts\": [{\"label\": 1, \"days\": [[1, 2]]}]}",
        "{\"id\": 1, \"parts\": [{\"label\": 1, \"claims\": [{}]}]}",
        "{\"id\": 1, \"parts\": [{\"label\": 1}], \"name\": 5}",
        "{\"id\": 1, \"parts\": [{\"label\": 1}], \"picture\": {\"levels\": \"AA==\"}}",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        g_autoptr(cJSON) item = cJSON_Parse(wrong[i]);
        assert_false(inventory_apply_change(hub.inventory, item, &err));
    }
    assert_same(site.inventory, hub.inventory, EMITTER_PRIVATE);
    inventory_destroy(site.inventory);
    inventory_destroy(hub.inventory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_restart_changes_nothing, create_folder, remove_folder),
        cmocka_unit_test_setup_teardown(a_damaged_file_is_left_alone_until_it_is_moved,
                                        create_folder, remove_folder),
        cmocka_unit_test(a_hub_mirrors_a_site),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
