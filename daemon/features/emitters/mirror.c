/* A site lists its changes, and a hub applies them. */
#include "base/clock.h"
#include "features/emitters/catalog.h"
#include "features/emitters/record.h"

enum {
    MAX_MIRRORED_PARTS = 2 * INVENTORY_MAX_EMITTERS,
};

/* A hub that begins to follow a site does not announce what was new there earlier. */
static const double fresh_s = 600;
/* A picture is most of an item, and seldom changes. */
static const double picture_interval_s = 900;

uint64_t inventory_revision(struct inventory *inventory)
{
    INVENTORY_LOCK(inventory);
    return inventory->revision;
}

cJSON *inventory_next_change(struct inventory *inventory, uint64_t *after, uint64_t until,
                             unsigned view)
{
    INVENTORY_LOCK(inventory);
    for (GTreeNode *node = g_tree_upper_bound(inventory->by_revision, after); node;
         node = g_tree_node_next(node)) {
        struct emitter *emitter = g_tree_node_value(node);
        if (emitter->revision > until)
            break;
        if (!emitter->id)
            continue;
        *after = emitter->revision;
        cJSON *item = record_write(emitter, view & EMITTER_PRIVATE ? RECORD_IDENTITIES : 0);
        if (view & EMITTER_DETAIL)
            return item;
        if (clock_monotonic_s() < emitter->picture_due_s)
            cJSON_DeleteItemFromObjectCaseSensitive(item, "picture");
        else if (emitter->picture)
            emitter->picture_due_s = clock_monotonic_s() + picture_interval_s;
        return item;
    }
    *after = MAX(*after, until);
    return NULL;
}

static void tell_difference(struct inventory *inventory, const struct emitter *old,
                            struct emitter *emitter)
{
    double seen_s = emitter_last_seen_s(emitter), now_s = clock_utc_s();
    if (old && old->is_silent != emitter->is_silent)
        catalog_notify(inventory, emitter, emitter->is_silent ? EMITTER_SILENT : EMITTER_BACK,
                       emitter->is_silent ? now_s : seen_s);
    if (emitter->is_new && !(old && old->is_new) && fabs(now_s - emitter->announced_s) < fresh_s)
        catalog_notify(inventory, emitter, EMITTER_NEW, emitter->announced_s);
    if (!old || g_strcmp0(old->name, emitter->name) != 0 || old->is_ignored != emitter->is_ignored)
        catalog_notify(inventory, emitter, EMITTER_CHANGED, now_s);
    if (old && emitter_last_seen_s(old) != seen_s)
        catalog_notify(inventory, emitter, EMITTER_SEEN, seen_s);
}

static bool has_room(const struct inventory *inventory, const struct emitter *old,
                     const struct emitter *emitter)
{
    bool can_forget = inventory->queues[QUEUE_PASSING].head || inventory->queues[QUEUE_LISTED].head;
    return (old || can_forget || g_tree_nnodes(inventory->by_id) < INVENTORY_MAX_EMITTERS) &&
           inventory->profile_count + emitter->parts->len - (old ? old->parts->len : 0) <=
               MAX_MIRRORED_PARTS;
}

static void replace(struct inventory *inventory, struct emitter *old, struct emitter *emitter)
{
    bool is_urgent = old && old->is_silent != emitter->is_silent;
    emitter->key = old ? old->key : inventory->next_label++;
    emitter->has_notice = old && old->has_notice;
    if (old && !emitter->picture)
        emitter->picture = g_steal_pointer(&old->picture);
    tell_difference(inventory, old, emitter);
    if (old)
        catalog_drop(inventory, old);
    for (guint i = 0; i < emitter->former_ids->len; i++) {
        struct emitter *merged =
            g_tree_lookup(inventory->by_id, &g_array_index(emitter->former_ids, uint64_t, i));
        if (merged)
            catalog_remove(inventory, merged);
    }
    emitter->revision = ++inventory->revision;
    catalog_insert(inventory, emitter);
    catalog_mark_changed(inventory, emitter, is_urgent);
}

bool inventory_apply_change(struct inventory *inventory, const cJSON *item, struct error *err)
{
    struct emitter *emitter = record_read(item, 0, err);
    if (!emitter)
        return false;
    INVENTORY_LOCK(inventory);
    struct emitter *old = g_tree_lookup(inventory->by_id, &emitter->id);
    bool ok = (emitter->id || error_set(err, ERROR_INVALID, "an emitter has no id")) &&
              (emitter->parts->len == 0 || has_room(inventory, old, emitter) ||
               error_set(err, ERROR_LIMIT, "the site has more emitters than a hub keeps"));
    if (ok && emitter->parts->len > 0)
        replace(inventory, old, g_steal_pointer(&emitter));
    else if (ok && old)
        catalog_remove(inventory, old);
    g_clear_pointer(&emitter, emitter_free);
    catalog_trim(inventory);
    return ok;
}
