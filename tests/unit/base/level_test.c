#include "base/level.h"

#include <glib.h>

#include "support/unit.h"

static void the_quick_logarithm_agrees_with_the_exact_one(void **state G_GNUC_UNUSED)
{
    for (int step = -25000; step < 35000; step++) {
        float power = powf(10, (float)step * 0.001003F);
        assert_near(level_dbfs_single(power), level_dbfs(power), 1e-4);
    }
    const float odd[] = {0, -0.0F, -1, NAN, -NAN, 1e-44F, -INFINITY};
    for (size_t i = 0; i < G_N_ELEMENTS(odd); i++)
        assert_near(level_dbfs_single(odd[i]), LEVEL_FLOOR_DBFS, 0);
    assert_near(level_dbfs_single(INFINITY), 300, 1e-4);
    assert_near(level_dbfs_single(1), 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_quick_logarithm_agrees_with_the_exact_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
