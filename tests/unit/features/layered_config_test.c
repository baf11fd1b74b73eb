#include "support/unit.h"

#include <glib/gstdio.h>
#include <unistd.h>

#include "base/json.h"
#include "settings/layered_config.h"
#include "support/setting_table.h"

/* JSON in this file has single quotes for double ones. Each test runs in an empty folder. */
#define MAIN(settings) "{'receivers': {'main': {" settings "}}}"

static const char saved_file[] = "saved-settings.json";

struct fixture {
    char *folder;
    struct layered_config *config;
    struct error err;
};

static int enter_folder(void **state)
{
    struct fixture *fixture = g_new0(struct fixture, 1);
    *state = fixture;
    fixture->folder = g_dir_make_tmp("settings-XXXXXX", NULL);
    g_setenv("STATE_DIRECTORY", fixture->folder, true);
    return chdir(fixture->folder);
}

static int leave_folder(void **state)
{
    g_autofree struct fixture *fixture = *state;
    g_autofree char *folder = fixture->folder;
    settings_free(fixture->config);
    g_remove("config.json");
    g_remove(saved_file);
    return chdir("/") || g_rmdir(folder);
}

static void write_json(const char *path, const char *quoted)
{
    g_autofree char *text = g_strdelimit(g_strdup(quoted), "'", '"');
    assert_true(g_file_set_contents(path, text, -1, NULL));
}

static bool start(struct fixture *fixture, const char *flags)
{
    static const struct command_spec serve = {.name = "", .takes_all_settings = true};
    g_auto(GStrv) argv = g_strsplit(flags, " ", -1);
    struct command_line line;
    assert_true(command_line_parse(&serve, whole_setting_table(), (int)g_strv_length(argv), argv,
                                   &line, &fixture->err));
    settings_free(fixture->config);
    fixture->config = settings_load(&line, &fixture->err);
    command_line_clear(&line);
    return fixture->config;
}

static bool apply(struct fixture *fixture, const cJSON *change)
{
    g_autoptr(cJSON) in_force = settings_to_json(settings_values(fixture->config), true);
    struct layered_config *next = settings_patch(fixture->config, change, in_force, &fixture->err);
    if (!next)
        return false;
    settings_free(fixture->config);
    fixture->config = next;
    return settings_save(next, &fixture->err);
}

static bool patch(struct fixture *fixture, const char *quoted)
{
    g_autofree char *text = g_strdelimit(g_strdup(quoted), "'", '"');
    g_autoptr(cJSON) change = cJSON_Parse(text);
    assert_non_null(change);
    return apply(fixture, change);
}

static const struct settings *values(const struct fixture *fixture)
{
    return settings_values(fixture->config);
}

static const struct receiver_settings *receiver(const struct fixture *fixture)
{
    return &values(fixture)->receivers[0];
}

static void has_its_defaults(void **state)
{
    struct fixture *fixture = *state;
    assert_true(start(fixture, ""));
    assert_string_equal(values(fixture)->listen, "127.0.0.1:8750");
    assert_int_equal(values(fixture)->max_messages_per_s, 50);
    assert_int_equal(values(fixture)->receiver_count, 1);

    const struct receiver_settings *first = receiver(fixture);
    assert_string_equal(first->id, "main");
    assert_string_equal(first->source, "rtlsdr");
    assert_true(isnan(first->frequency_hz) && isnan(first->gain_db) &&
                isnan(first->calibration_db));
    assert_false(first->bias_tee);
    assert_int_equal(settings_analysis(first, true).fft_size, 4096);
    assert_true(settings_analysis(first, true).remove_dc);
    assert_false(settings_analysis(first, false).remove_dc);
}

static void finds_the_state_directory(void **state)
{
    struct fixture *fixture = *state;
    g_autofree char *several = g_strconcat(fixture->folder, ":/other", NULL);
    g_setenv("STATE_DIRECTORY", several, true);
    g_setenv("XDG_STATE_HOME", fixture->folder, true);
    assert_true(start(fixture, ""));
    assert_string_equal(values(fixture)->state_dir, fixture->folder);

    g_unsetenv("STATE_DIRECTORY");
    assert_true(start(fixture, ""));
    g_autofree char *expected = g_build_filename(fixture->folder, "spectrumd", NULL);
    assert_string_equal(values(fixture)->state_dir, expected);
}

static void configs_its_layers_in_order(void **state)
{
    struct fixture *fixture = *state;
    write_json("config.json", MAIN("'fps': 1, 'ppm': 1, 'fft_size': null"));
    assert_true(start(fixture, "--config config.json --fps 2"));
    assert_near(receiver(fixture)->fps, 2, 0);
    assert_true(patch(fixture, MAIN("'fps': 3")));
    assert_true(patch(fixture, MAIN("'ppm': 3")));
    assert_near(receiver(fixture)->fps, 3, 0);

    assert_true(start(fixture, "--config config.json --fps 2"));
    assert_near(receiver(fixture)->fps, 2, 0);
    assert_near(receiver(fixture)->ppm, 3, 0);
    assert_true(patch(fixture, MAIN("'ppm': null")));
    assert_near(receiver(fixture)->ppm, 1, 0);

    assert_true(start(fixture, "--config config.json"));
    assert_near(receiver(fixture)->fps, 3, 0);
    assert_near(receiver(fixture)->ppm, 1, 0);
    assert_int_equal(receiver(fixture)->fft_size, 4096);
}

static void the_later_of_an_edit_and_a_patch_wins(void **state)
{
    struct fixture *fixture = *state;
    write_json("config.json", MAIN("'fps': 1, 'ppm': 1"));
    assert_true(start(fixture, "--config config.json"));
    assert_true(patch(fixture, MAIN("'fps': 2, 'ppm': 2, 'overlap': 0.2")));
    write_json("config.json", MAIN("'fps': 3, 'ppm': '1 ppm', 'overlap': 0.3, 'fft_size': 300"));
    assert_true(patch(fixture, MAIN("'fft_size': 400")));

    assert_true(start(fixture, "--config config.json"));
    assert_near(receiver(fixture)->fps, 3, 0);
    assert_near(receiver(fixture)->ppm, 2, 0);
    assert_near(receiver(fixture)->overlap, 0.3, 0);
    assert_int_equal(receiver(fixture)->fft_size, 400);

    /* Neither a run without the file nor a deleted line drops anything. */
    assert_true(start(fixture, "") && patch(fixture, MAIN("'ppm': 4")));
    write_json("config.json", MAIN("'ppm': 1"));
    assert_true(start(fixture, "--config config.json"));
    assert_near(receiver(fixture)->ppm, 4, 0);
    assert_int_equal(receiver(fixture)->fft_size, 400);
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents(saved_file, &text, NULL, NULL));
    assert_contains(strstr(text, "\"replaced\""), "\"receivers.main.fps\":\t2");
}

static void a_value_saved_without_a_note_yields_to_the_next_edit(void **state)
{
    struct fixture *fixture = *state;
    write_json(saved_file, "{'version': 1, 'origins': {'radio': " MAIN("'fps': 2") "}}");
    write_json("config.json", MAIN("'fps': 1"));
    assert_true(start(fixture, "--config config.json"));
    assert_true(settings_save(fixture->config, &fixture->err));
    assert_near(receiver(fixture)->fps, 2, 0);
    write_json("config.json", MAIN("'fps': 3"));
    assert_true(start(fixture, "--config config.json"));
    assert_near(receiver(fixture)->fps, 3, 0);
}

static void expect_reload(struct fixture *fixture, const char *quoted, const char *postponed)
{
    write_json("config.json", quoted);
    g_autoptr(cJSON) no_flags = cJSON_CreateObject();
    struct command_line line = {whole_setting_table(), .config_path = "config.json",
                                .settings = no_flags};
    struct layered_config *next = settings_reload(fixture->config, &line, &fixture->err);
    if (!next)
        fail_msg("%s", fixture->err.text);
    settings_free(fixture->config);
    fixture->config = next;
    g_autofree char *names = cJSON_PrintUnformatted(settings_restart_needed(next));
    assert_string_equal(g_strdelimit(names, "\"", '\''), postponed);
}

static void a_reload_leaves_for_a_restart_only_what_needs_one(void **state)
{
    struct fixture *fixture = *state;
    write_json("config.json", "{'receivers': {'a': {'source': 'demo'}, 'b': {'fps': 2}}}");
    assert_true(start(fixture, "--config config.json"));
    for (int twice = 0; twice < 2; twice++) {
        expect_reload(fixture,
                      "{'listen': ':1', 'private': true, 'receivers': {'c': {}, "
                      "'a': {'source': 'demo', 'rewind_s': 20, 'fps': 5}}, "
                      "'rules': [{'name': 'x', 'receiver': 'c'}]}",
                      "['receivers.a.rewind_s','receivers.b','receivers.c','listen','rules']");
        assert_int_equal(values(fixture)->receiver_count, 2);
        assert_true(values(fixture)->is_private);
        assert_string_equal(values(fixture)->listen, "127.0.0.1:8750");
        assert_near(receiver(fixture)->fps, 5, 0);
        assert_near(receiver(fixture)->rewind_s, 10, 0);
        assert_near(values(fixture)->receivers[1].fps, 2, 0);
    }
    expect_reload(fixture, "{'receivers': {'b': {}, 'a': {'source': 'demo'}}}", "[]");
    assert_string_equal(receiver(fixture)->id, "a");
    expect_reload(fixture, "{}", "['receivers.a','receivers.b','receivers.main']");
    assert_string_equal(receiver(fixture)->source, "demo");

    assert_true(start(fixture, "--config config.json"));
    expect_reload(fixture, "{'receivers': {'a': {}}}", "['receivers.main','receivers.a']");
    assert_int_equal(values(fixture)->receiver_count, 1);
    assert_string_equal(receiver(fixture)->source, "rtlsdr");
}

static void keeps_each_origins_values_apart(void **state)
{
    struct fixture *fixture = *state;
    static const char *const sources[][2] = {
        {"--source rtlsdr", "--source rtlsdr:1"},
        {"--source demo", "--source DEMO"},
        {"--source -", "--source=-"},
        {"--source a.cu8", "--source ./a.cu8"},
        {"--source \xe9.cu8", "--source ./\xe9.cu8"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        assert_true(start(fixture, sources[i][0]));
        assert_true(isnan(receiver(fixture)->frequency_hz));
        assert_null(values(fixture)->bookmarks->child);
        g_autofree char *change = g_strdup_printf(MAIN("'frequency_hz': %zu"), i);
        assert_true(patch(fixture, change));
        assert_true(patch(fixture, "{'bookmarks': [{'name': 'a', 'frequency_hz': '1k'}]}"));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        assert_true(start(fixture, sources[i][1]));
        assert_near(receiver(fixture)->frequency_hz, i, 0);
        g_autofree char *bookmarks = cJSON_PrintUnformatted(values(fixture)->bookmarks);
        assert_string_equal(bookmarks, "[{\"name\":\"a\",\"frequency_hz\":1000}]");
    }
}

static void two_sources_on_one_folder_keep_each_others_values(void **state)
{
    struct fixture *radio = *state;
    struct fixture demo = {0};
    assert_true(start(radio, "") && start(&demo, "--source demo"));
    assert_true(patch(radio, MAIN("'ppm': 7")) && patch(&demo, MAIN("'ppm': 8")));
    settings_free(demo.config);
    assert_true(start(radio, ""));
    assert_near(receiver(radio)->ppm, 7, 0);
}

static void never_overwrites_a_damaged_or_newer_file(void **state)
{
    struct fixture *fixture = *state;
    static const char *const faults[][2] = {
        {"", "empty"},
        {"{'version': 1, 'origins': {", "invalid JSON"},
        {"{'version': 2}", "newer spectrumd"},
        {"{}", "lacks its version"},
        {"{'version': 1, 'origins': {'demo': " MAIN("'fps': -1") "}}", "receivers.main.fps"},
        {"{'version': 1, 'origins': {'radio': {'listen': ':80'}}}", "listen"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        g_remove(saved_file);
        assert_true(start(fixture, ""));
        write_json(saved_file, faults[i][0]);
        assert_false(patch(fixture, MAIN("'ppm': 1")));
        assert_false(start(fixture, ""));
        assert_contains(fixture->err.text, saved_file);
        assert_contains(fixture->err.text, faults[i][1]);

        g_autofree char *text = NULL;
        assert_true(g_file_get_contents(saved_file, &text, NULL, NULL));
        assert_string_equal(g_strdelimit(text, "\"", '\''), faults[i][0]);
    }
}

static void names_the_file_and_the_full_key(void **state)
{
    struct fixture *fixture = *state;
    static const char *const faults[][2] = {
        {"[]", "object"},
        {"{'new': 1, 'version': 2}", "newer spectrumd"},
        {"{'lisen': 1}", "lisen: unknown key; the nearest is listen"},
        {"{'rules': [{'name': 'a', 'webhook': 1}]}", "webhook: unknown key; the keys are name,"},
        {"{'colour': 1}", "colour: unknown key; the settings reference"},
        {"{'fft_size': 64}", "fft_size, inside receivers.main"},
        {MAIN("'rate': 1"), "receivers.main.rate: unknown key; the nearest is sample_rate_hz"},
        {MAIN("'listen': 1"), "at the top level"},
        {MAIN("'fft_size': true"), "receivers.main.fft_size: true is not a number"},
        {MAIN("'source': 0"), "receivers.main.source"},
        {"{'receivers': []}", "receivers: must be an object"},
        {"{'receivers': {'main': 1}}", "receivers.main: must be an object"},
        {"{'receivers': {'..': {}}}", "an id has"},
        {"{'receivers': {'a/b': {}}}", "an id has"},
        {"{'receivers': {'a\\n': {}}}", "an id has"},
        {"{'allowed_hosts': [1]}", "allowed_hosts: 1 is not a host name"},
        {"{'bookmarks': [{'name': 'a'}]}", "bookmarks[0].frequency_hz: is missing"},
        {"{'bookmarks': [{'name': 'a', 'freq': 1}]}", "nearest is frequency_hz"},
        {"{'bookmarks': [{'frequency_hz': 1}]}", "bookmarks[0].name"},
        {"{'band_plan': [{'name': 'a', 'start_hz': 2, 'stop_hz': 1}]}", "band_plan[0].stop_hz"},
        {"{'bands': [{'name': 'a', 'start_hz': 1, 'stop_hz': 2, 'receiver': 3}]}",
         "bands[0].receiver"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        write_json("config.json", faults[i][0]);
        assert_false(start(fixture, "--config config.json"));
        assert_contains(fixture->err.text, "config.json: ");
        assert_contains(fixture->err.text, faults[i][1]);
    }
    assert_false(start(fixture, "--config /dev/zero"));
    assert_contains(fixture->err.text, "larger than");
    assert_false(start(fixture, "--config ."));
    assert_contains(fixture->err.text, "directory");
}

static void reads_paths_relative_to_the_config_file(void **state)
{
    struct fixture *fixture = *state;
    write_json("config.json", "{'state_dir': 's', 'receivers': {'a': {'source': 'a.cu8'}}}");
    assert_int_equal(chdir("/"), 0);
    g_autofree char *flags = g_strdup_printf("--config %s/config.json", fixture->folder);
    assert_true(start(fixture, flags));
    assert_int_equal(chdir(fixture->folder), 0);

    g_autofree char *state_dir = g_build_filename(fixture->folder, "s", NULL);
    g_autofree char *source = g_build_filename(fixture->folder, "a.cu8", NULL);
    assert_string_equal(values(fixture)->state_dir, state_dir);
    assert_string_equal(receiver(fixture)->source, source);
}

static void adds_main_to_named_receivers_only_for_a_source(void **state)
{
    struct fixture *fixture = *state;
    write_json("config.json", "{'version': '1', 'receivers': {'attic': {}}}");
    assert_true(start(fixture, "--config config.json"));
    assert_int_equal(values(fixture)->receiver_count, 1);
    assert_true(start(fixture, "--config config.json --source demo"));
    assert_int_equal(values(fixture)->receiver_count, 2);
    assert_false(start(fixture, "--config config.json --gain 3"));
    assert_contains(fixture->err.text, "--gain applies to the receiver \"main\"");
}

static void locks_what_the_api_may_not_change(void **state)
{
    struct fixture *fixture = *state;
    static const char *const changes[] = {
        "{'listen': ':80'}",          "{'listen': null}",
        "{'state_dir': 5}",           "{'opencl': 'gpu'}",
        "{'max_viewers': 1}",         "{'trusted_proxies': ['::1']}",
        "{'receivers': null}",        "{'receivers': {'main': null}}",
        "{'receivers': {'new': {}}}", MAIN("'source': 'demo'"),
        MAIN("'source': 'file'"),     MAIN("'format': 'cu8'"),
    };
    assert_true(start(fixture, ""));
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        assert_false(patch(fixture, changes[i]));
        assert_int_equal(fixture->err.code, ERROR_FORBIDDEN);
    }
    assert_true(patch(fixture, "{'max_viewers': '2000', 'listen': '127.0.0.1:8750'}"));
}

static void takes_back_either_view_and_hides_places_from_guests(void **state)
{
    struct fixture *fixture = *state;
    assert_true(start(fixture, "--source /hidden.cu8 --allowed-hosts hidden --listen hidden:1 "
                               "--allowed-origins http://hidden --gain 3 --direct-sampling"));
    g_autoptr(cJSON) owners = settings_to_json(values(fixture), true);
    g_autoptr(cJSON) guests = settings_to_json(values(fixture), false);
    g_autofree char *text = cJSON_PrintUnformatted(guests);
    assert_contains(text, "\"source\":\"file\"");
    assert_null(strstr(text, "hidden"));
    assert_null(strstr(text, fixture->folder));

    assert_true(apply(fixture, owners) && apply(fixture, guests));
    g_autoptr(cJSON) after = settings_to_json(values(fixture), true);
    assert_true(cJSON_Compare(owners, after, true));
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(has_its_defaults),
        IN_FOLDER(finds_the_state_directory),
        IN_FOLDER(configs_its_layers_in_order),
        IN_FOLDER(the_later_of_an_edit_and_a_patch_wins),
        IN_FOLDER(a_value_saved_without_a_note_yields_to_the_next_edit),
        IN_FOLDER(a_reload_leaves_for_a_restart_only_what_needs_one),
        IN_FOLDER(keeps_each_origins_values_apart),
        IN_FOLDER(two_sources_on_one_folder_keep_each_others_values),
        IN_FOLDER(never_overwrites_a_damaged_or_newer_file),
        IN_FOLDER(names_the_file_and_the_full_key),
        IN_FOLDER(reads_paths_relative_to_the_config_file),
        IN_FOLDER(adds_main_to_named_receivers_only_for_a_source),
        IN_FOLDER(locks_what_the_api_may_not_change),
        IN_FOLDER(takes_back_either_view_and_hides_places_from_guests),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
