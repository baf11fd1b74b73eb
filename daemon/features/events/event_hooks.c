#include "features/events/event_hooks.h"

uint64_t event_labeller_resolve(const struct event_labeller *labeller,
                                const struct event_record *record)
{
    return record->emitter && labeller && labeller->resolve
               ? labeller->resolve(labeller->context, record)
               : record->emitter;
}

uint64_t event_labeller_canonical(const struct event_labeller *labeller, uint64_t id)
{
    return labeller && labeller->canonical ? labeller->canonical(labeller->context, id) : id;
}

GArray *event_labeller_labels(const struct event_labeller *labeller, uint64_t id)
{
    if (labeller && labeller->labels)
        return labeller->labels(labeller->context, id);
    GArray *labels = g_array_new(false, false, sizeof id);
    return g_array_append_val(labels, id);
}
