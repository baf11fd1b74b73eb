/* Lines of JSON: a site's emitters as a hub takes them, or the owner's changes of emitter 1. */
#include "base/json.h"
#include "features/emitters/edits.h"
#include "features/emitters/labeller.h"

#include "fuzz.h"

static void check_readable(struct inventory *inventory)
{
    struct error err = {0};
    struct inventory_filter filter = inventory_filter_all();
    g_autoptr(GString) text = inventory_print(inventory, &filter, EMITTER_PRIVATE);
    g_autoptr(cJSON) parsed = json_parse(text->str, text->len, &err);
    g_assert_nonnull(parsed);
    cJSON_Delete(inventory_list(inventory, &filter, EMITTER_PRIVATE | EMITTER_DETAIL));
    struct event_labeller labeller = inventory_labeller(inventory);
    g_array_unref(labeller.labels(inventory, 1));
    labeller.resolve(inventory, &(struct event_record){.emitter = 1});

    uint64_t after = 0;

    struct inventory *copy = inventory_create(0);
    for (cJSON *item = NULL;
         (item = inventory_next_change(inventory, &after, UINT64_MAX, EMITTER_PRIVATE));
         cJSON_Delete(item))
        g_assert_true(inventory_apply_change(copy, item, &err));
    inventory_destroy(copy);
}

static void add_remote_control(struct inventory *inventory, double frequency_hz)
{
    for (int i = 0; i < 8; i++) {
        struct event_record record = {
            .event = {frequency_hz + 7 * i * i, 0.1, frequency_hz, 1e4, -30 - i, .snr_db = 20}};
        inventory_labeller(inventory).label(inventory, &record, NULL);
    }
    inventory_flush(inventory);
}

void fuzz_emitters(const struct input *input)
{
    struct inventory *hub = inventory_create(0), *own = inventory_create(0);
    add_remote_control(own, 433e6);
    add_remote_control(own, 434e6);
    g_auto(GStrv) lines = g_strsplit(input->text, "\n", 8);
    for (char **line = lines; *line; line++) {
        struct error err = {0};
        g_autoptr(cJSON) json = json_parse(*line, strlen(*line), &err);
        if (!json)
            continue;
        succeeded(inventory_apply_change(hub, json, &err), &err);
        succeeded(inventory_change(own, 1, json, &err), &err);
        succeeded(inventory_regroup(own, &(uint64_t){1}, json, &err), &err);
    }
    check_readable(hub);
    check_readable(own);
    inventory_destroy(hub);
    inventory_destroy(own);
}
