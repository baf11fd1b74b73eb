/* Laws that hold for any plan, checked without a reference. Every run also checks that the gaps
 * between elements stay untouched. */
#include <stdlib.h>

#include "plan_check.h"

static void check_parseval(const struct plan_under_test *subject, const double complex *framed,
                           const double complex *output)
{
    const struct sfft_config *config = &subject->config;
    long double before = 0, after = 0;
    for (size_t i = 0; i < config->batch * config->length; i++) {
        before += creal(framed[i] * conj(framed[i]));
        double complex bin = config->output == SFFT_OUTPUT_POLAR ? creal(output[i]) : output[i];
        after += config->output == SFFT_OUTPUT_POWER ? creal(bin) : creal(bin * conj(bin));
    }
    double gain = config->normalize ? 1 / (double)config->length : (double)config->length;
    assert_near((double)(after / before) / gain, 1, 2 * subject->tolerance);
}

static void check_linearity(const struct plan_under_test *subject, const double complex *input,
                            const double complex *output, uint64_t seed)
{
    const struct sfft_config *config = &subject->config;
    const double complex weight = config->input == SFFT_INPUT_REAL ? -0.75 : 0.5 - 1.25 * I;
    double complex *mixed = plan_random_input(subject, ~seed);
    double complex *expected = plan_run(subject, ROUTE_HOST, config->batch, mixed);
    for (size_t i = 0; i < config->batch * config->input_length; i++)
        mixed[i] += weight * input[i];
    for (size_t i = 0; i < config->batch * config->length; i++)
        expected[i] += weight * output[i];
    double complex *actual = plan_run(subject, ROUTE_HOST, config->batch, mixed);
    assert_near(relative_error(actual, expected, config->batch * config->length), 0,
                3 * subject->tolerance);
    free(mixed);
    free(expected);
    free(actual);
}

static void check_round_trip(const struct plan_under_test *subject, const double complex *framed,
                             const double complex *output)
{
    const struct sfft_config *config = &subject->config;
    const struct plan_case back = {
        .config = {.length = config->length,
                   .batch = config->batch,
                   .inverse = !config->inverse,
                   .normalize = !config->normalize,
                   .double_precision = config->double_precision},
        .lanes = config->target.lanes,
    };
    struct plan_under_test inverse = plan_open(subject->fixture, &back);
    double complex *restored = plan_run(&inverse, ROUTE_DEVICE, config->batch, output);
    assert_near(relative_error(restored, framed, config->batch * config->length), 0,
                2 * subject->tolerance);
    free(restored);
    plan_close(&inverse);
}

static void check_seed(const struct fixture *fixture, uint64_t seed, size_t longest)
{
    const struct plan_case test = random_plan_case(seed, longest);
    print_message("Seed %u: length %zu, %u lanes, output %d\n", (unsigned)seed, test.config.length,
                  test.lanes, test.config.output);
    struct plan_under_test subject = plan_open(fixture, &test);
    plan_compare(&subject);
    double complex *input = plan_random_input(&subject, seed);
    double complex *framed = plan_frame(&subject, input);
    double complex *output = plan_run(&subject, seed % ROUTE_COUNT, test.config.batch, input);
    check_parseval(&subject, framed, output);
    if (test.config.output == SFFT_OUTPUT_COMPLEX) {
        check_linearity(&subject, input, output, seed);
        check_round_trip(&subject, framed, output);
    }
    free(input);
    free(framed);
    free(output);
    plan_close(&subject);
}

static void random_plans_obey_the_laws(void **state)
{
    for (uint64_t seed = 0; seed < 12; seed++)
        check_seed(*state, seed, 5000);
}

static void many_more_random_plans_do(void **state)
{
    require_exhaustive();
    for (uint64_t seed = 100; seed < 220; seed++)
        check_seed(*state, seed, 300000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_plans_obey_the_laws),
        cmocka_unit_test(many_more_random_plans_do),
    };
    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}
