/* Small cases for Oclgrind, which interprets each work-item and reports races, accesses out of
 * bounds and divergent barriers. CTest fails this test on any such report. */
#include "accumulator_check.h"
#include "plan_check.h"

static const struct sfft_histogram histogram = {.levels = 8, .bottom_db = -70, .step_db = 8};

static void the_device_is_oclgrind(void **state)
{
    assert_contains(((struct fixture *)*state)->name, "Oclgrind");
}

static void gpu_accumulators_are_clean(void **state)
{
    const struct accumulator_case cases[] = {
        /* One slot loops over several rows. */
        {.config = {.length = 2048, .hop = 1001, .batch = 6}},
        /* Groups of several rows, the last one partly idle, and enough slots to fold. */
        {.config = {.length = 64, .hop = 64, .batch = 75, .histogram = histogram}},
        {.config = {.length = 300, .hop = 7, .batch = 20, .samples = SFFT_SAMPLES_CF32}},
        {.config = {.length = 67, .hop = 30, .batch = 5, .histogram = histogram}},
        {.config = {.length = 4096, .hop = 4096, .batch = 3, .samples = SFFT_SAMPLES_CS16}},
        {.config = {.length = 1050, .hop = 500, .batch = 3}, .tuning.max_group_size = 12},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_accumulator(*state, &cases[i]);
}

static void gpu_plans_are_clean(void **state)
{
    const struct plan_case cases[] = {
        {.config = {.length = 7, .batch = 3}},
        {.config = {.length = 360, .batch = 2}},
        {.config = {.length = 1024, .batch = 2}, .tuning.local_bytes = 2048},
        {.config = {.length = 1260, .batch = 1}, .tuning.local_bytes = 1024},
        {.config = {.length = 37, .batch = 3}, .tuning.scratch_bytes = 2048},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_plan(*state, &cases[i]);
}

static void cpu_accumulators_are_clean(void **state)
{
    const struct accumulator_case cases[] = {
        {.config = {.length = 512, .hop = 100, .batch = 3}, .lanes = 16},
        {.config = {.length = 315, .hop = 315, .batch = 2, .histogram = histogram}, .lanes = 8},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_accumulator(*state, &cases[i]);
}

static void random_plans_are_clean(void **state)
{
    for (uint64_t seed = 20; seed < 32; seed++) {
        const struct plan_case test = random_plan_case(seed, 400);
        check_plan(*state, &test);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_device_is_oclgrind), cmocka_unit_test(gpu_accumulators_are_clean),
        cmocka_unit_test(gpu_plans_are_clean),    cmocka_unit_test(cpu_accumulators_are_clean),
        cmocka_unit_test(random_plans_are_clean),
    };
    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}
