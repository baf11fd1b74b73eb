/* The events of one planned capture, and those who wait for it. */
#include "features/capture/capture_plan.h"

static struct capture_member *member_at(const struct planned_capture *capture, guint index)
{
    return &g_array_index(capture->members, struct capture_member, index);
}

static void clear_member(void *data)
{
    struct capture_member *member = data;
    g_free((char *)member->note.label);
    g_free((char *)member->note.comment);
}

GArray *capture_members_create(void)
{
    GArray *members = g_array_new(false, true, sizeof(struct capture_member));
    g_array_set_clear_func(members, clear_member);
    return members;
}

struct capture_member *capture_member_find(const struct planned_capture *capture, uint64_t key)
{
    for (guint i = 0; capture && key && i < capture->members->len; i++)
        if (member_at(capture, i)->key == key)
            return member_at(capture, i);
    return NULL;
}

struct capture_member *capture_member_set(struct planned_capture *capture,
                                          struct capture_member *member,
                                          const struct capture_request *request, bool is_truncated)
{
    if (!member)
        member = member_at(capture,
                           g_array_set_size(capture->members, capture->members->len + 1)->len - 1);
    clear_member(member);
    *member = (struct capture_member){request->key, .note = request->note};
    member->note.label = g_strdup(request->note.label);
    member->note.comment = g_strconcat(request->note.comment,
                                       is_truncated ? "; only a part of it is kept" : NULL, NULL);
    return member;
}

bool planned_capture_is_growing(const struct planned_capture *capture)
{
    for (guint i = 0; i < capture->members->len; i++)
        if (member_at(capture, i)->is_growing)
            return true;
    return false;
}

static int compare_notes(const void *a, const void *b)
{
    const struct iq_capture_note *left = a, *right = b;
    return (left->first_sample > right->first_sample) - (left->first_sample < right->first_sample);
}

struct iq_capture_note *planned_capture_notes(const struct planned_capture *capture)
{
    struct iq_capture_note *notes = g_new(struct iq_capture_note, capture->members->len);
    for (guint i = 0; i < capture->members->len; i++)
        notes[i] = member_at(capture, i)->note;
    qsort(notes, capture->members->len, sizeof *notes, compare_notes);
    return notes;
}

void planned_capture_add_waiter(struct planned_capture *capture, struct capture_waiter waiter)
{
    if (!capture->waiters)
        capture->waiters = g_array_new(false, false, sizeof waiter);
    g_array_append_val(capture->waiters, waiter);
}

void capture_waiters_call(GArray *waiters, bool is_saved)
{
    for (guint i = 0; waiters && i < waiters->len; i++) {
        const struct capture_waiter *waiter = &g_array_index(waiters, struct capture_waiter, i);
        waiter->on_done(waiter->context, is_saved);
    }
    g_clear_pointer(&waiters, g_array_unref);
}
