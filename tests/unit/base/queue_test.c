#include "support/unit.h"

#include <glib.h>

#include "base/queue.h"
#include "base/worker.h"

static int *item(int value)
{
    return g_memdup2(&value, sizeof value);
}

static int pop(struct queue *queue)
{
    g_autofree int *value = queue_pop(queue);
    return value ? *value : -1;
}

static size_t own_value(const void *value)
{
    return (size_t) * (const int *)value;
}

static struct queue *filled(enum queue_overflow overflow, int pushes)
{
    struct queue *queue = queue_create((struct queue_config){3, overflow, .free_item = g_free});
    for (int i = 1; i <= pushes; i++)
        assert_int_equal(queue_push(queue, item(i)), i <= 3 || overflow == QUEUE_DROP_OLDEST);
    return queue;
}

static void a_full_queue_drops_from_the_chosen_end_and_counts(void **state G_GNUC_UNUSED)
{
    for (enum queue_overflow end = QUEUE_DROP_OLDEST; end <= QUEUE_DROP_NEWEST; end++) {
        struct queue *queue = filled(end, 5);
        assert_int_equal(queue_get_counts(queue).dropped, 2);
        for (int i = 0; i < 3; i++)
            assert_int_equal(pop(queue), i + (end == QUEUE_DROP_OLDEST ? 3 : 1));
        assert_int_equal(pop(queue), -1);
        queue_destroy(queue);
    }
}

static void sizes_count_against_the_capacity_beyond_the_least_items(void **state G_GNUC_UNUSED)
{
    struct queue *queue =
        queue_create((struct queue_config){10, QUEUE_DROP_OLDEST, g_free, own_value, 2});
    const int sizes[] = {1, 2, 3, 4, 50, 60};
    const size_t held[] = {1, 3, 6, 10, 54, 110};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        queue_push(queue, item(sizes[i]));
        assert_int_equal(queue_get_counts(queue).size, held[i]);
    }
    assert_int_equal(queue_get_counts(queue).dropped, 4);
    queue_destroy(queue);
}

static bool is_even(void *context G_GNUC_UNUSED, void *value)
{
    return *(int *)value % 2 == 0;
}

static void an_item_goes_back_to_the_front_if_there_is_room(void **state G_GNUC_UNUSED)
{
    struct queue *queue = filled(QUEUE_DROP_OLDEST, 3);
    assert_false(queue_visit(queue, is_even, NULL));
    queue_put_back(queue, queue_pop(queue));
    queue_put_back(queue, item(9));
    assert_int_equal(queue_get_counts(queue).dropped, 1);
    assert_int_equal(pop(queue), 1);
    assert_int_equal(pop(queue), 2);
    queue_destroy(queue);
}

static void push_until_closed(void *queue)
{
    for (int i = 4; queue_push(queue, item(i)); i++) {
    }
}

static void a_waiting_push_loses_nothing_and_ends_with_the_queue(void **state G_GNUC_UNUSED)
{
    struct queue *queue = filled(QUEUE_WAIT, 3);
    struct worker producer = {0};
    struct error err;
    assert_true(worker_start(&producer, "producer", push_until_closed, queue, &err));
    for (int next = 1; next < 200;) {
        int value = pop(queue);
        if (value < 0)
            g_thread_yield();
        else
            assert_int_equal(value, next++);
    }
    queue_close(queue);
    worker_join(&producer);
    assert_int_equal(queue_get_counts(queue).dropped, 0);
    queue_destroy(queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_queue_drops_from_the_chosen_end_and_counts),
        cmocka_unit_test(sizes_count_against_the_capacity_beyond_the_least_items),
        cmocka_unit_test(an_item_goes_back_to_the_front_if_there_is_room),
        cmocka_unit_test(a_waiting_push_loses_nothing_and_ends_with_the_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
