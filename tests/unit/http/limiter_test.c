#include "http/limiter.h"

#include "support/unit.h"

static const struct auth_client first = {"192.0.2.1", .is_direct_loopback = false},
                                second = {"192.0.2.2", .is_direct_loopback = false},
                                local = {"127.0.0.1", .is_direct_loopback = true};

static void test_counts_are_limited_in_all_and_by_address(void **state G_GNUC_UNUSED)
{
    struct limiter *limiter = limiter_create();
    struct limits limits = {.count = 2, .count_per_address = 1};
    struct claim *one = limiter_claim(limiter, &first, false, 0);
    assert_int_equal(limiter_check(limiter, &limits, &first, false, 0), LIMIT_ADDRESS_COUNT);
    assert_int_equal(limiter_check(limiter, &limits, &second, false, 0), 0);

    struct claim *other = limiter_claim(limiter, &local, false, 0);
    assert_int_equal(limiter_check(limiter, &limits, &local, false, 0), LIMIT_COUNT);
    assert_int_equal(limiter_check(limiter, &limits, &first, false, 0),
                     LIMIT_COUNT | LIMIT_ADDRESS_COUNT);
    limits.count = 3;
    assert_int_equal(limiter_check(limiter, &limits, &local, false, 0), 0);

    claim_release(one);
    assert_int_equal(limiter_check(limiter, &limits, &first, false, 0), 0);
    assert_int_equal(limiter_count(limiter), 1);
    assert_int_equal(limiter_count_of(limiter, &first), 0);
    limiter_destroy(limiter);
    claim_release(other);
}

static void test_amounts_are_limited_in_all_and_by_address(void **state G_GNUC_UNUSED)
{
    struct limiter *limiter = limiter_create();
    const struct limits limits = {.count = 9, .amount = 100, .amount_per_address = 30};
    assert_int_equal(limiter_check(limiter, &limits, &first, false, 100), 0);
    assert_int_equal(limiter_check(limiter, &limits, &first, false, 101), LIMIT_AMOUNT);

    struct claim *claim = limiter_claim(limiter, &first, false, 20);
    assert_int_equal(limiter_check(limiter, &limits, &first, false, 10), 0);
    assert_int_equal(limiter_check(limiter, &limits, &first, false, 11), LIMIT_ADDRESS_AMOUNT);
    claim_set_amount(claim, 70);
    assert_int_equal(limiter_check(limiter, &limits, &second, false, 30), 0);
    assert_int_equal(limiter_check(limiter, &limits, &second, false, 31), LIMIT_AMOUNT);
    claim_release(claim);
    assert_int_equal(limiter_check(limiter, &limits, &second, false, 100), 0);
    limiter_destroy(limiter);
}

static void test_the_owner_has_a_share_with_no_limit_by_address(void **state G_GNUC_UNUSED)
{
    struct limiter *limiter = limiter_create();
    const struct limits limits = {.count = 2, .count_per_address = 1};
    struct claim *claims[] = {limiter_claim(limiter, &first, false, 0),
                              limiter_claim(limiter, &second, false, 0),
                              limiter_claim(limiter, &first, true, 0), NULL};
    assert_int_equal(limiter_check(limiter, &limits, &first, true, 0), 0);
    claims[3] = limiter_claim(limiter, &first, true, 0);
    assert_int_equal(limiter_check(limiter, &limits, &first, true, 0), LIMIT_COUNT);
    assert_int_equal(limiter_count(limiter), 4);
    assert_int_equal(limiter_count_of(limiter, &first), 1);
    for (size_t i = 0; i < G_N_ELEMENTS(claims); i++)
        claim_release(claims[i]);
    limiter_destroy(limiter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_counts_are_limited_in_all_and_by_address),
        cmocka_unit_test(test_amounts_are_limited_in_all_and_by_address),
        cmocka_unit_test(test_the_owner_has_a_share_with_no_limit_by_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
