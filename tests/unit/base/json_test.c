#include "support/unit.h"

#include "base/json.h"

static cJSON *parse(const char *text, struct error *err)
{
    return json_parse(text, strlen(text), err);
}

static void reads_a_windows_file_without_a_terminator(void **state)
{
    (void)state;
    static const char text[] = "\xEF\xBB\xBF{\r\n\"a\": {\"a\": [{\"a\": 1}, {\"a\": -0.5e1}]},\r\n"
                               "\"b\": \"\\u00e9 // \\\\u0000\"}\r\n!";
    struct error err;
    g_autoptr(cJSON) root = json_parse(text, strlen(text) - 1, &err);
    assert_non_null(root);
    assert_string_equal(cJSON_GetObjectItem(root, "b")->valuestring, "\u00e9 // \\u0000");
}

static void names_each_fault_and_its_place(void **state)
{
    (void)state;
    static const char *const faults[][2] = {
        {"", "empty"},
        {"{} {}", "column 4: text follows"},
        {"{\"a\": 1,\n \"\\u0061\": 2}", "line 2, column 2: the key \"a\" appears twice"},
        {"{\"a\\u0000b\": 1}", "NUL escape"},
        {"[\"\\u12\"]", "escape"},
        {"[\"a\tb\"]", "control character"},
        {"[\"a]", "closing quote"},
        {"[\"\\", "escape"},
        {"[\"\u00e9\xe9\"]", "column 4: the text is not UTF-8"},
        {"[1e999]", "too large"},
        {"[NaN]", "NaN is neither a number"},
        {"[010]", "leading zero"},
        {"{\"f\": 100M}", "needs quotes"},
        {"[1,\n]", "line 1, column 3: a comma follows"},
        {"{} // note", "comments"},
        {"{'a': 1}", "double quotes"},
        {"{\u201ca\u201d: 1}", "double quotes"},
        {"{\u00a0\"a\": 1}", "non-breaking space"},
        {"{\"a\": [1", "ends before"},
        {"{\"a\": 1\n\"b\": 2}", "line 2, column 1: a comma"},
        {"]", "out of place"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        struct error err;
        assert_null(parse(faults[i][0], &err));
        assert_contains(err.text, faults[i][1]);
    }
}

static void limits_nesting(void **state)
{
    (void)state;
    for (size_t depth = 32; depth <= 33; depth++) {
        char text[80] = "";
        memset(text, '[', depth);
        memset(text + depth, ']', depth);
        struct error err;
        g_autoptr(cJSON) root = parse(text, &err);
        assert_int_equal(root != NULL, depth == 32);
    }
}

static void survives_damage_anywhere(void **state)
{
    (void)state;
    static const char sample[] = "{\"a\": [1.5e3, \"x\\n\\u00e9\", {\"b\": null}], \"c\": true}";
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 20000; i++) {
        size_t bytes = (size_t)g_rand_int_range(random, 1, sizeof sample);
        g_autofree char *text = g_memdup2(sample, bytes);
        text[g_rand_int(random) % bytes] = sample[g_rand_int(random) % sizeof sample];
        struct error err;
        g_autoptr(cJSON) root = json_parse(text, bytes, &err);
        if (!root)
            assert_contains(err.text, "line 1, column");
    }
}

static void reads_frequencies_and_choices(void **state)
{
    (void)state;
    static const char *const names[] = {"max", "mean", NULL};
    struct error err;
    g_autoptr(cJSON) root = parse("{\"start_hz\": \"250k\", \"merge\": \"MEAN\"}", &err);
    const cJSON *start = root->child;
    const cJSON *merge = start->next;

    double hz;
    assert_true(json_read_hz(start, &hz, &err));
    assert_near(hz, 250e3, 0);
    assert_false(json_read_hz(merge, &hz, &err));
    assert_contains(err.text, "merge: \"MEAN\" is not a frequency");

    int index;
    assert_true(json_read_choice(merge, names, &index, &err));
    assert_int_equal(index, 1);
    assert_false(json_read_choice(start, names, &index, &err));
    assert_contains(err.text, "start_hz: must be one of max, mean");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_a_windows_file_without_a_terminator),
        cmocka_unit_test(names_each_fault_and_its_place),
        cmocka_unit_test(limits_nesting),
        cmocka_unit_test(survives_damage_anywhere),
        cmocka_unit_test(reads_frequencies_and_choices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
