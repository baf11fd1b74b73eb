#include "features/events/analysis/item.h"

void outcome_clear(struct outcome *outcome)
{
    if (outcome->samples)
        g_array_unref(outcome->samples);
    cJSON_Delete(outcome->messages);
    *outcome = (struct outcome){0};
}

struct analysis_item *analysis_item_create(void)
{
    return g_atomic_rc_box_new0(struct analysis_item);
}

struct analysis_item *analysis_item_ref(struct analysis_item *item)
{
    return g_atomic_rc_box_acquire(item);
}

static void clear(void *data)
{
    struct analysis_item *item = data;
    g_free((void *)item->progress.ongoing);
    outcome_clear(&item->outcome);
}

void analysis_item_unref(void *item)
{
    if (item)
        g_atomic_rc_box_release_full(item, clear);
}

void analysis_item_set(struct analysis_item *item, struct outcome *outcome)
{
    pthread_mutex_lock(&item->mutex);
    outcome_clear(&item->outcome);
    item->outcome = *outcome;
    pthread_mutex_unlock(&item->mutex);
    *outcome = (struct outcome){0};
}

void analysis_item_add_message(struct analysis_item *item, const cJSON *fields,
                               double repeats_end_s)
{
    pthread_mutex_lock(&item->mutex);
    struct outcome *outcome = &item->outcome;
    if (!outcome->messages)
        outcome->messages = cJSON_CreateArray();
    cJSON_AddItemToArray(outcome->messages, cJSON_Duplicate(fields, true));
    outcome->repeats_end_s = repeats_end_s;
    pthread_mutex_unlock(&item->mutex);
}

void analysis_item_finish(struct analysis_item *item, bool is_shed)
{
    pthread_mutex_lock(&item->mutex);
    item->outcome.is_shed |= is_shed;
    item->is_done = true;
    if (item->waiter && !item->is_taken)
        worker_wake(item->waiter);
    pthread_mutex_unlock(&item->mutex);
}

struct outcome analysis_item_take(struct analysis_item *item)
{
    pthread_mutex_lock(&item->mutex);
    struct outcome outcome = item->outcome;
    item->outcome = (struct outcome){0};
    item->is_taken = true;
    outcome.is_shed |= !item->is_done;
    pthread_mutex_unlock(&item->mutex);
    return outcome;
}
