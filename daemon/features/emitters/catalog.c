#include "features/emitters/catalog.h"

#include <string.h>

enum {
    MAX_NOTICES = 4096,

    MAX_REACH = 2, /* buckets to each side */
};

/* Each has its own buckets, so that no crowd of cars or clicks hides what is heard rarely. */
enum standing {
    STANDING_REGULAR,
    STANDING_IDENTIFIED, /* this and the rest are candidates, or were heard only briefly */
    STANDING_DECODED,
    STANDING_UNIDENTIFIED,
    STANDING_COUNT,
};

static const unsigned most_scanned[STANDING_COUNT] = {48, 32, 8, 24}; /* of one bucket */
static const double bucket_hz = 50e3;
static const unsigned queue_limits[EMITTER_QUEUE_COUNT] = {
    [QUEUE_CLICKS] = 1000,  [QUEUE_SINGLES] = 1000,     [QUEUE_REPEATS] = 1000,
    [QUEUE_PASSING] = 1000, [QUEUE_LISTED] = G_MAXUINT, [QUEUE_REMOVED] = 4096};

static int compare_numbers(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static GHashTable *number_table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, free_value);
}

static void put(GHashTable *table, uint64_t number, void *value)
{
    g_hash_table_insert(table, g_memdup2(&number, sizeof number), value);
}

/* A site may have given the key to another meanwhile. */
static void remove_own(GHashTable *table, const void *key, const void *value)
{
    if (g_hash_table_lookup(table, key) == value)
        g_hash_table_remove(table, key);
}

struct inventory *inventory_create(double learning_s)
{
    struct inventory *inventory = g_new(struct inventory, 1);
    *inventory = (struct inventory){
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .learning_s = learning_s,
        .by_revision = g_tree_new_full(compare_numbers, NULL, NULL, emitter_free),
        .by_id = g_tree_new_full(compare_numbers, NULL, NULL, NULL),
        .by_former_id = number_table_new(NULL),
        .by_label = number_table_new(NULL),
        .by_identity = g_hash_table_new_full(identity_hash, identity_equal, g_free, NULL),
        .buckets = number_table_new(g_free),
        .next_id = 1,
        .next_label = 1,
        .coverages = g_array_new(false, false, sizeof(struct coverage)),
        .crowds = g_hash_table_new(NULL, NULL),
        .notices = queue_create(
            (struct queue_config){MAX_NOTICES, QUEUE_DROP_NEWEST, .free_item = g_free})};
    return inventory;
}

void inventory_destroy(struct inventory *inventory)
{
    if (!inventory)
        return;
    while (inventory->open.head)
        catalog_discard_open(inventory,
                             ((struct open_transmission *)inventory->open.head->data)->profile);
    g_tree_unref(inventory->by_id);
    g_tree_unref(inventory->by_revision);
    g_hash_table_unref(inventory->by_former_id);
    g_hash_table_unref(inventory->by_label);
    g_hash_table_unref(inventory->by_identity);
    g_hash_table_unref(inventory->buckets);
    g_hash_table_unref(inventory->crowds);
    g_array_unref(inventory->coverages);
    queue_destroy(inventory->notices);
    g_free(inventory);
}

struct inventory *inventory_lock(struct inventory *inventory)
{
    pthread_mutex_lock(&inventory->mutex);
    return inventory;
}

void inventory_unlock(struct inventory *const *inventory)
{
    pthread_mutex_unlock(&(*inventory)->mutex);
}

/* ---- Finding ---- */

struct emitter *catalog_find(const struct inventory *inventory, uint64_t id)
{
    struct emitter *emitter = g_tree_lookup(inventory->by_id, &id);
    return emitter ? emitter : g_hash_table_lookup(inventory->by_former_id, &id);
}

struct profile *catalog_find_label(const struct inventory *inventory, uint64_t label)
{
    return g_hash_table_lookup(inventory->by_label, &label);
}

/* A wide signal's middle is less certain, so each class of width has buckets to suit it. */
static uint64_t bucket_key(enum emitter_kind kind, bool is_wide, double frequency_hz, int offset,
                           enum standing standing)
{
    double width_hz = kind == EMITTER_WIDEBAND ? 2e6 : is_wide ? 1e6 : bucket_hz;
    int64_t number = (int64_t)floor(CLAMP(frequency_hz, -1e12, 1e12) / width_hz) + offset;
    return (uint64_t)number << 5 | (uint64_t)kind << 3 | (uint64_t)is_wide << 2 | standing;
}

static bool is_wide(enum emitter_kind kind, double bandwidth_hz)
{
    return kind != EMITTER_WIDEBAND && bandwidth_hz > 5 * bucket_hz;
}

static unsigned add_bucket(const struct inventory *inventory, uint64_t key,
                           struct profile **neighbours, unsigned count)
{
    const GQueue *bucket = g_hash_table_lookup(inventory->buckets, &key);
    unsigned limit = MIN(count + most_scanned[key % STANDING_COUNT], MAX_NEIGHBOURS);
    for (const GList *link = bucket ? bucket->head : NULL; link && count < limit; link = link->next)
        neighbours[count++] = link->data;
    return count;
}

unsigned catalog_find_neighbours(const struct inventory *inventory, const struct burst *burst,
                                 struct profile **neighbours)
{
    int reach = burst->bandwidth_hz > 2 * bucket_hz ? MAX_REACH : 1;
    unsigned count = 0;
    for (int standing = 0; standing < STANDING_COUNT; standing++)
        for (int wide = 0; wide <= 1; wide++)
            for (int offset = -reach; offset <= reach; offset++)
                count = add_bucket(
                    inventory, bucket_key(burst->kind, wide, burst->frequency_hz, offset, standing),
                    neighbours, count);
    return count;
}

/* ---- Indexing ---- */

static void unfile(struct inventory *inventory, struct profile *profile)
{
    if (!profile->bucket)
        return;
    g_queue_unlink(profile->bucket, &profile->link);
    if (profile->bucket->length == 0)
        g_hash_table_remove(inventory->buckets, &profile->bucket_key);
    profile->bucket = NULL;
}

static enum standing standing_of(const struct profile *profile)
{
    if (profile->emitter->id &&
        (!emitter_is_brief(profile->emitter) || profile->kind != EMITTER_BURST))
        return STANDING_REGULAR;
    return profile->claim_count > 0                 ? STANDING_DECODED
           : findings_are_known(&profile->findings) ? STANDING_IDENTIFIED
                                                    : STANDING_UNIDENTIFIED;
}

void catalog_refile(struct inventory *inventory, struct profile *profile)
{
    unfile(inventory, profile);
    profile->bucket_key =
        bucket_key(profile->kind, is_wide(profile->kind, profile->bandwidth_hz.mean),
                   profile->frequency_hz.mean, 0, standing_of(profile));
    profile->bucket = g_hash_table_lookup(inventory->buckets, &profile->bucket_key);
    if (!profile->bucket)
        put(inventory->buckets, profile->bucket_key, profile->bucket = g_new0(GQueue, 1));
    g_queue_push_head_link(profile->bucket, &profile->link);
}

void catalog_release_claims(struct inventory *inventory, const struct profile *profile)
{
    for (unsigned i = 0; i < profile->claim_count; i++)
        remove_own(inventory->by_identity, &profile->claims[i].identity, profile);
}

/* A second id of one model may be a wrong reading, or a twin that came in this one's slot. So may
 * one that a loose decoder gave once. */
static bool is_decisive(const struct profile *profile, unsigned index)
{
    const struct identity *identity = &profile->claims[index].identity;
    for (unsigned i = 0; i < index; i++)
        if (strcmp(profile->claims[i].identity.model, identity->model) == 0)
            return false;
    return identity->id[0] && profile->claims[index].score >= fmin(profile->claims[0].score, 1.5);
}

void catalog_register_claims(struct inventory *inventory, struct profile *profile)
{
    for (unsigned i = 0; i < profile->claim_count; i++) {
        const struct identity *identity = &profile->claims[i].identity;
        if (is_decisive(profile, i) && !g_hash_table_contains(inventory->by_identity, identity))
            g_hash_table_insert(inventory->by_identity, g_memdup2(identity, sizeof *identity),
                                profile);
    }
}

static void index_profile(struct inventory *inventory, struct profile *profile)
{
    inventory->profile_count++;
    put(inventory->by_label, profile->label, profile);
    for (guint i = 0; i < profile->aliases->len; i++)
        put(inventory->by_label, g_array_index(profile->aliases, uint64_t, i), profile);
    catalog_register_claims(inventory, profile);
    catalog_refile(inventory, profile);
}

void catalog_discard_open(struct inventory *inventory, struct profile *profile)
{
    g_autofree struct open_transmission *open = g_steal_pointer(&profile->open);
    if (!open)
        return;
    g_queue_unlink(&inventory->open, &open->link);
    cJSON_Delete(open->values);
}

static void unindex_profile(struct inventory *inventory, struct profile *profile)
{
    inventory->profile_count--;
    remove_own(inventory->by_label, &profile->label, profile);
    for (guint i = 0; i < profile->aliases->len; i++)
        remove_own(inventory->by_label, &g_array_index(profile->aliases, uint64_t, i), profile);
    catalog_release_claims(inventory, profile);
    unfile(inventory, profile);
}

static void index_former_ids(struct inventory *inventory, struct emitter *emitter)
{
    for (guint i = 0; i < emitter->former_ids->len; i++)
        put(inventory->by_former_id, g_array_index(emitter->former_ids, uint64_t, i), emitter);
}

static enum emitter_queue queue_of(const struct emitter *emitter)
{
    if (emitter->parts->len == 0)
        return QUEUE_REMOVED;
    if (emitter->id)
        return emitter->is_passing ? QUEUE_PASSING : QUEUE_LISTED;
    const struct profile *part = emitter_part(emitter, 0);
    return part->count > 1                                            ? QUEUE_REPEATS
           : part->claim_count || findings_are_known(&part->findings) ? QUEUE_SINGLES
                                                                      : QUEUE_CLICKS;
}

static void enqueue(struct inventory *inventory, struct emitter *emitter, bool is_wanted)
{
    if (emitter->queue)
        g_queue_unlink(emitter->queue, &emitter->link);
    emitter->queue = is_wanted ? &inventory->queues[queue_of(emitter)] : NULL;
    if (emitter->queue)
        g_queue_push_tail_link(emitter->queue, &emitter->link);
}

void catalog_mark_changed(struct inventory *inventory, struct emitter *emitter, bool is_urgent)
{
    g_tree_steal(inventory->by_revision, &emitter->revision);
    emitter->revision = ++inventory->revision;
    g_tree_insert(inventory->by_revision, &emitter->revision, emitter);
    enqueue(inventory, emitter, !emitter->is_touched);
    if (inventory->on_change)
        inventory->on_change(inventory->change_context, is_urgent);
}

void catalog_notify(struct inventory *inventory, struct emitter *emitter,
                    enum emitter_notice_type type, double time_s)
{
    if (!emitter->id || !inventory->on_notice || (type == EMITTER_SEEN && emitter->has_notice))
        return;
    if (emitter->is_ignored && type <= EMITTER_BACK)
        type = EMITTER_CHANGED;
    struct emitter_notice notice = {type, emitter->id, time_s, emitter->name != NULL};
    bool is_queued = queue_push(inventory->notices, g_memdup2(&notice, sizeof notice));
    emitter->has_notice |= is_queued && type == EMITTER_SEEN;
    inventory->on_notice(inventory->notice_context);
}

/* ---- Adding and removing ---- */

void catalog_insert(struct inventory *inventory, struct emitter *emitter)
{
    g_tree_insert(inventory->by_revision, &emitter->revision, emitter);
    if (emitter->id && emitter->parts->len)
        g_tree_insert(inventory->by_id, &emitter->id, emitter);
    index_former_ids(inventory, emitter);
    for (guint i = 0; i < emitter->parts->len; i++) {
        emitter_part(emitter, i)->emitter = emitter;
        index_profile(inventory, emitter_part(emitter, i));
    }
    enqueue(inventory, emitter, !emitter->is_touched);
}

struct emitter *catalog_add_candidate(struct inventory *inventory, struct profile *profile)
{
    struct emitter *emitter = emitter_new(inventory->next_label++);
    emitter->revision = ++inventory->revision;
    g_ptr_array_add(emitter->parts, profile);
    catalog_insert(inventory, emitter);
    return emitter;
}

void catalog_list(struct inventory *inventory, struct emitter *emitter, uint64_t id)
{
    emitter->id = id ? id : inventory->next_id++;
    g_tree_insert(inventory->by_id, &emitter->id, emitter);
    catalog_mark_changed(inventory, emitter, true);
}

static void unindex_emitter(struct inventory *inventory, struct emitter *emitter)
{
    if (g_tree_lookup(inventory->by_id, &emitter->id) == emitter)
        g_tree_remove(inventory->by_id, &emitter->id);
    for (guint i = 0; i < emitter->former_ids->len; i++)
        remove_own(inventory->by_former_id, &g_array_index(emitter->former_ids, uint64_t, i),
                   emitter);
    for (guint i = 0; i < emitter->parts->len; i++) {
        catalog_discard_open(inventory, emitter_part(emitter, i));
        unindex_profile(inventory, emitter_part(emitter, i));
    }
}

void catalog_drop(struct inventory *inventory, struct emitter *emitter)
{
    unindex_emitter(inventory, emitter);
    enqueue(inventory, emitter, false);
    g_tree_remove(inventory->by_revision, &emitter->revision);
}

void catalog_remove(struct inventory *inventory, struct emitter *emitter)
{
    catalog_notify(inventory, emitter, EMITTER_REMOVED, inventory->time_s);
    if (emitter->id || emitter->is_stored) {
        struct emitter *trace = emitter_new(emitter->key);
        trace->id = emitter->id;
        /* The store must see it before it is pushed out. */
        catalog_mark_changed(inventory, trace, ++inventory->removals % 1024 == 0);
    }
    catalog_drop(inventory, emitter);
}

void catalog_trim(struct inventory *inventory)
{
    GQueue *passing = &inventory->queues[QUEUE_PASSING], *listed = &inventory->queues[QUEUE_LISTED];
    while (g_tree_nnodes(inventory->by_id) > INVENTORY_MAX_EMITTERS &&
           (passing->head || listed->head)) {
        inventory->forgotten++;
        catalog_remove(inventory, (passing->head ? passing : listed)->head->data);
    }
    for (int i = 0; i < EMITTER_QUEUE_COUNT; i++) {
        GQueue *queue = &inventory->queues[i];
        while (queue->length > queue_limits[i]) {
            inventory->forgotten += i == QUEUE_PASSING;
            (i == QUEUE_REMOVED ? catalog_drop : catalog_remove)(inventory, queue->head->data);
        }
    }
}

/* ---- Regrouping ---- */

void catalog_detach_part(struct inventory *inventory, struct profile *part)
{
    unindex_profile(inventory, part);
    g_ptr_array_remove(part->emitter->parts, part);
}

static void move_part(struct inventory *inventory, struct profile *part, struct emitter *to)
{
    g_ptr_array_remove(part->emitter->parts, part);
    g_ptr_array_add(to->parts, part);
    part->emitter = to;
    catalog_refile(inventory, part);
}

void catalog_merge(struct inventory *inventory, struct emitter *from, struct emitter *to)
{
    if (from->id) {
        emitter_part(from, 0)->former_id = from->id;
        g_array_append_val(to->former_ids, from->id);
    }
    g_array_append_vals(to->former_ids, from->former_ids->data, from->former_ids->len);
    if (to->former_ids->len > EMITTER_MAX_FORMER_IDS)
        g_array_remove_range(to->former_ids, 0, to->former_ids->len - EMITTER_MAX_FORMER_IDS);
    if (emitter_last_seen_s(from) > emitter_last_seen_s(to))
        values_update(&to->values, from->values);
    if (!to->picture)
        to->picture = g_steal_pointer(&from->picture);
    while (from->parts->len)
        move_part(inventory, emitter_part(from, 0), to);
    catalog_remove(inventory, from);
    index_former_ids(inventory, to);
    catalog_mark_changed(inventory, to, true);
}

void catalog_absorb(struct inventory *inventory, struct profile *from, struct profile *to)
{
    struct emitter *emitter = from->emitter;
    catalog_discard_open(inventory, from);
    unindex_profile(inventory, from);
    unindex_profile(inventory, to);
    profile_absorb(to, from);
    index_profile(inventory, to);
    g_ptr_array_remove(emitter->parts, from);
    profile_free(from);
    if (emitter->parts->len == 0)
        catalog_remove(inventory, emitter);
    catalog_mark_changed(inventory, to->emitter, false);
}
