#include "support/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "features/decoders/decoder_list.h"
#include "features/decoders/status.h"
#include "settings/fields.h"
#include "settings/layer.h"

/* The list is JSON with single quotes. */
static struct decoders *create(const char *list, bool is_lossless)
{
    g_autofree char *text =
        g_strdelimit(g_strdup_printf("{'receivers': {'main': {'decoders': %s}}}", list), "'", '"');
    g_autofree struct setting *table =
        setting_table_create((const struct setting_group *[]){&decoder_setting_group, NULL});
    struct error err;
    g_autoptr(cJSON) document = cJSON_Parse(text);
    g_autoptr(cJSON) layer = layer_read(table, document, NULL, &err);
    if (!layer)
        fail_msg("%s", err.text);
    struct settings settings = {0};
    fields_fill(&settings, table, layer);
    struct decoders *decoders = decoders_create(settings.receivers, is_lossless);
    fields_clear(&settings);
    return decoders;
}

/* The script, and after it a decoder that always works. */
static struct decoders *create_script(const char *script, const char *output, double timeout_s)
{
    g_autofree char *list = g_strdup_printf(
        "[{'name': 'own', 'command': ['sh', '-c', '%s'], 'input': 'cs16', 'sample_rate_hz': '48k',"
        "  'output': '%s', 'timeout_s': %g},"
        " {'name': 'good', 'command': ['echo', '$HOME; *'], 'input': 'fm', 'sample_rate_hz': 8000,"
        "  'output': 'text'}]",
        script, output, timeout_s);
    return create(list, true);
}

static void destroy(struct decoders *decoders)
{
    decoders_destroy(decoders);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
    assert_int_equal(errno, ECHILD);
}

/* Adds a list of the messages, each with its offset. */
static void collect(void *context, const struct decoder_message *messages, size_t count)
{
    cJSON *list = cJSON_CreateArray();
    cJSON_AddItemToArray(context, list);
    for (size_t i = 0; i < count; i++) {
        cJSON *message = cJSON_Duplicate(messages[i].fields, true);
        cJSON_AddNumberToObject(message, "offset_s", messages[i].offset_s);
        cJSON_AddItemToArray(list, message);
    }
}

static const float complex silence[48000];
static const struct decoder_cut any_cut = {
    {433.92e6, 10e3, "fsk", 0}, silence, 48000, 48000, false};

static cJSON *decode(struct decoders *decoders, const struct decoder_cut *cut)
{
    g_autoptr(cJSON) results = cJSON_CreateArray();
    assert_true(decoders_submit(decoders, cut, collect, results));
    decoders_drain(decoders);
    return cJSON_DetachItemFromArray(results, 0);
}

static const char *text_at(const cJSON *list, int index, const char *key)
{
    const char *text =
        cJSON_GetStringValue(cJSON_GetObjectItem(cJSON_GetArrayItem(list, index), key));
    return text ? text : "";
}

static double number_at(const cJSON *list, int index, const char *key)
{
    return cJSON_GetNumberValue(cJSON_GetObjectItem(cJSON_GetArrayItem(list, index), key));
}

static cJSON *programs_of(struct decoders *decoders)
{
    g_autoptr(cJSON) status = decoders_describe(decoders);
    return cJSON_DetachItemFromObject(status, "programs");
}

/* ---- rtl_433 ---- */

static void add_pulse(GArray *samples, double rate_hz, float level, double on_s, double off_s)
{
    for (long i = 0; i < lround((on_s + off_s) * rate_hz); i++) {
        float complex noise =
            0.08F * cexpf(I * (float)(samples->len * samples->len * 2654435761U >> 22));
        float complex value = level * (noise + (float)((double)i < on_s * rate_hz));
        g_array_append_val(samples, value);
    }
}

/* A Nexus thermometer at 21.5 degrees, which sends its reading twice, five times over. */
static GArray *thermometer(unsigned id, double start_s, double rate_hz, float level)
{
    GArray *samples = g_array_new(false, false, sizeof(float complex));
    uint64_t bits = (uint64_t)id << 28 | 0x8U << 24 | 215U << 12 | 0xF00 | 45;
    add_pulse(samples, rate_hz, level, 0, start_s);
    for (int copy = 0; copy < 10; copy++) {
        for (int bit = 35; bit >= 0; bit--)
            add_pulse(samples, rate_hz, level, 500e-6, (bits >> bit & 1) ? 2e-3 : 1e-3);
        add_pulse(samples, rate_hz, level, 500e-6, copy == 4 ? 0.12 : 4e-3);
    }
    return samples;
}

static void each_cut_gets_its_own_message_once(void **state)
{
    (void)state;
    static const double rates_hz[] = {250e3, 37e3, 600e3, 250e3, 96e3};
    struct decoders *decoders = create("null", true);
    g_autoptr(cJSON) results = cJSON_CreateArray();
    for (int i = 0; i < 5; i++) {
        g_autoptr(GArray) samples =
            thermometer(100U + (unsigned)i, 0.033 * i, rates_hz[i], powf(10, (float)-i));
        struct decoder_cut cut = {{433.92e6, i == 2 ? 300e3 : 10e3, "ook", 0},
                                  (const void *)samples->data,
                                  samples->len,
                                  rates_hz[i],
                                  false};
        assert_true(decoders_submit(decoders, &cut, collect, results));
        assert_true(decoders_submit(decoders, &any_cut, collect, results));
    }
    /* Longer than the watchdog of an rtl_433 that waits for input. */
    decoders_drain(decoders);
    clock_sleep_s(3.2);
    siginfo_t exit = {0};
    assert_int_equal(waitid(P_ALL, 0, &exit, WEXITED | WNOHANG | WNOWAIT), 0);
    assert_int_equal(exit.si_pid, 0);
    destroy(decoders);

    for (int i = 0; i < 5; i++) {
        const cJSON *messages = cJSON_GetArrayItem(results, 2 * i);
        assert_int_equal(cJSON_GetArraySize(messages), 1);
        assert_string_equal(text_at(messages, 0, "decoder"), "rtl_433");
        assert_string_equal(text_at(messages, 0, "time"), "");
        assert_near(number_at(messages, 0, "id"), 100 + i, 0);
        assert_near(number_at(messages, 0, "temperature_C"), 21.5, 0);
        assert_near(number_at(messages, 0, "offset_s"), 0.033 * i, 0.001);
        assert_int_equal(cJSON_GetArraySize(cJSON_GetArrayItem(results, 2 * i + 1)), 0);
    }
}

/* Each pulse is 9 dB down for most of its length, so at half power all are too short. */
static void pulses_that_start_weakly_are_read(void **state)
{
    (void)state;
    struct decoders *decoders =
        create("[{'name': 'rtl_433', 'arguments': ['-R', '0',"
               " '-X', 'n=slow,m=OOK_PWM,s=500,l=1000,r=3000,t=120,bits>=20']}]",
               true);
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(float complex));
    add_pulse(samples, 250e3, 0.1F, 0, 0.01);
    for (int bit = 23; bit >= 0; bit--) {
        add_pulse(samples, 250e3, 0.35F, 300e-6, 0);
        add_pulse(samples, 250e3, 1, (0xC3A519 >> bit & 1) ? 200e-6 : 700e-6, 0);
        add_pulse(samples, 250e3, 0.1F, 0, 1e-3);
    }
    struct decoder_cut cut = {
        {433.92e6, 10e3, "ook", 0}, (const void *)samples->data, samples->len, 250e3, false};
    g_autoptr(cJSON) messages = decode(decoders, &cut);
    g_autofree char *text = cJSON_PrintUnformatted(messages);
    assert_contains(text, "c3a519");
    destroy(decoders);
}

/* Through a preset's own arguments. The second is too fast and wide for the usual rate, and the
 * third too narrow for the band's usual detector. */
static void fsk_is_tried_with_other_rates_and_detectors(void **state)
{
    (void)state;
    static const double cases[][2] = {{10e3, 40e3}, {100e3, 150e3}, {10e3, 4e3}};
    static const char payload[] = "aaaaaaaaaa2dd4c3a5193c6b55";
    struct decoders *decoders =
        create("[{'name': 'RTL-433', 'arguments': ['-R', '0',"
               " '-X', 'n=slow,m=FSK_PCM,s=100,l=100,r=1000,preamble={16}2dd4',"
               " '-X', 'n=fast,m=FSK_PCM,s=10,l=10,r=100,preamble={16}2dd4']}]",
               true);
    for (size_t c = 0; c < G_N_ELEMENTS(cases); c++) {
        size_t symbol = (size_t)(1.2e6 / cases[c][0]), count = symbol * 4 * strlen(payload);
        g_autofree float complex *samples = g_new0(float complex, count + 2000);
        double phase = 0;
        for (size_t i = 0; i < count; i++) {
            int bit = g_ascii_xdigit_value(payload[i / symbol / 4]) >> (3 - i / symbol % 4) & 1;
            phase += (bit ? 2 : -2) * G_PI * cases[c][1] / 1.2e6;
            samples[1000 + i] = (float complex)cexp(I * phase);
        }
        struct decoder_signal signal = {433.92e6, 2 * cases[c][1] + cases[c][0], "fsk", 0};
        g_autoptr(cJSON) messages =
            decode(decoders, &(struct decoder_cut){signal, samples, count + 2000, 1.2e6, false});
        g_autofree char *text = cJSON_PrintUnformatted(messages);
        assert_contains(text, "c3a5193c6b");
    }
    destroy(decoders);
}

/* ---- Own commands ---- */

static void a_process_inherits_nothing_and_has_limits(void **state)
{
    (void)state;
    int secret = open("/dev/null", O_RDONLY); /* NOLINT(android-cloexec-open) */
    g_setenv("SECRET", "1", true);
    struct decoders *decoders =
        create_script("echo $(env | cut -d= -f1 | grep -vx -e PWD -e SHLVL -e _ | sort); "
                      "echo $(ls /proc/self/fd); echo $(nice) $(ulimit -d) $(pwd); wc -c",
                      "text", 60);
    g_autoptr(cJSON) messages = decode(decoders, &any_cut);
    assert_string_equal(text_at(messages, 0, "text"), "LANG PATH");
    assert_string_equal(text_at(messages, 1, "text"), "0 1 2 3"); /* the last is ls's own */
    g_autofree char *limits = g_strdup_printf("%d 524288 /", MAX(10, nice(0)));
    assert_string_equal(text_at(messages, 2, "text"), limits);
    assert_near(g_ascii_strtod(text_at(messages, 3, "text"), NULL) / 4 / 48000, 1.15, 0.1);
    assert_string_equal(text_at(messages, 4, "text"), "$HOME; *");
    close(secret);
    destroy(decoders);
}

static void json_loses_its_time_and_cannot_pose_as_another_decoder(void **state)
{
    (void)state;
    struct decoders *decoders =
        create_script("echo banner; for t in 1 2; do echo {@time@:$t,@decoder@:@x@,@id@:7} | tr @ "
                      "\\\\\\\\042; done",
                      "json", 60);
    g_autoptr(cJSON) messages = decode(decoders, &any_cut);
    g_autofree char *text = cJSON_PrintUnformatted(messages->child);
    assert_string_equal(text, "{\"decoder\":\"own\",\"id\":7,\"offset_s\":null}");
    assert_int_equal(cJSON_GetArraySize(messages), 2);
    g_autoptr(cJSON) programs = programs_of(decoders);
    assert_string_equal(text_at(programs, 0, "state"), "ready");
    assert_contains(text_at(programs, 0, "error"), "not a JSON object");
    destroy(decoders);
}

static void a_bad_decoder_is_reported_and_paused_and_harms_no_other(void **state)
{
    (void)state;
    static const struct {
        const char *script, *output, *error;
        double timeout_s;
        int tries;
    } cases[] = {
        {"sleep 100", "text", "did not finish within 0.1 s", 0.1, 1},
        {"exec >&- 2>&-; sleep 100", "text", "did not finish", 0.1, 1},
        {"yes", "text", "more than 1 MiB", 60, 1},
        {"yes >&2", "text", "more than 1 MiB", 60, 1},
        {"echo half; kill -SEGV $$", "text", "crashed (Segmentation fault)", 60, 2},
        {"echo no such mode >&2; exit 3", "text", "status 3: no such mode", 60, 2},
        {"echo a | tr a \\\\\\\\377", "text", "not UTF-8", 60, 2},
        {"head -c 10 /dev/zero", "text", "not UTF-8", 60, 2},
        {"printf %0100000d 1", "text", "more than 8192 bytes", 60, 2},
        {"echo [1]", "json", "not a JSON object", 60, 2},
        {"printf {@a@:%028d%028d} 0 0 | sed s/0/[/g\\\\;s/\\\\\\\\[/]/29g | tr @ \\\\\\\\042",
         "json", "nested too deeply", 60, 2},
    };
    for (size_t c = 0; c < G_N_ELEMENTS(cases); c++) {
        struct decoders *decoders =
            create_script(cases[c].script, cases[c].output, cases[c].timeout_s);
        for (int i = 0; i < 2; i++) {
            g_autoptr(cJSON) messages = decode(decoders, &any_cut);
            assert_int_equal(cJSON_GetArraySize(messages), 1);
            assert_string_equal(text_at(messages, 0, "decoder"), "good");
        }
        g_autoptr(cJSON) programs = programs_of(decoders);
        assert_string_equal(text_at(programs, 0, "state"), "failed");
        assert_contains(text_at(programs, 0, "error"), cases[c].error);
        assert_near(number_at(programs, 0, "transmissions"), cases[c].tries, 0);
        destroy(decoders);
    }
}

static bool is_running(const char *pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%s/stat", pid), *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) && !strstr(text, ") Z ");
}

static void what_a_decoder_starts_ends_with_it(void **state)
{
    (void)state;
    struct decoders *decoders = create_script("sleep 1000 & echo $!", "text", 60);
    g_autoptr(cJSON) messages = decode(decoders, &any_cut);
    assert_string_equal(text_at(messages, 0, "decoder"), "own");
    for (int i = 0; i < 3000 && is_running(text_at(messages, 0, "text")); i++)
        clock_sleep_s(0.01);
    assert_false(is_running(text_at(messages, 0, "text")));
    destroy(decoders);
}

static void every_cut_that_a_stuck_decoder_took_is_answered(void **state)
{
    (void)state;
    struct decoders *decoders = create("[{'name': 'slow', 'command': ['sleep', '1000'], 'input': "
                                       "'fm', 'sample_rate_hz': 8000, 'output': 'text', "
                                       "'timeout_s': 60}]",
                                       false);
    g_autoptr(cJSON) results = cJSON_CreateArray();
    int taken = 0;
    for (int i = 0; i < 200; i++)
        taken += decoders_submit(decoders, &any_cut, collect, results);
    decoders_drain(decoders);
    g_autoptr(cJSON) status = decoders_describe(decoders);
    assert_true(cJSON_GetObjectItem(status, "dropped")->valuedouble >= 200 - taken);
    decoders_close(decoders);
    assert_true(taken > 0);
    assert_int_equal(cJSON_GetArraySize(results), taken);
    assert_false(decoders_submit(decoders, &any_cut, collect, results));
    destroy(decoders);
}

static void live_messages_do_not_wait_for_a_decoder_that_hangs(void **state)
{
    (void)state;
    struct decoders *decoders = create(
        "[{'name': 'slow', 'command': ['sleep', '1000'], 'input': 'fm', 'sample_rate_hz': 8000,"
        "  'output': 'text', 'timeout_s': 60},"
        " {'name': 'good', 'command': ['echo', 'a'], 'input': 'fm', 'sample_rate_hz': 8000,"
        "  'output': 'text', 'timeout_s': 60}]",
        false);
    /* Only a busy machine needs a second try. */
    bool has_message = false;
    for (int tries = 0; tries < 30 && !has_message; tries++) {
        g_autoptr(cJSON) results = cJSON_CreateArray();
        if (!decoders_submit(decoders, &any_cut, collect, results))
            clock_sleep_s(0.5);
        decoders_drain(decoders);
        has_message = g_str_equal(text_at(results->child, 0, "text"), "a");
    }
    assert_true(has_message);
    g_autoptr(cJSON) programs = programs_of(decoders);
    assert_near(number_at(programs, 0, "transmissions"), 0, 0);
    destroy(decoders);
}

/* A source with a clock would lose the second cut. */
static void a_pipe_waits_for_a_slow_decoder(void **state)
{
    (void)state;
    struct decoders *decoders =
        create("[{'name': 'slow', 'command': ['sh', '-c', 'sleep 0.6; echo a'], 'input': 'fm',"
               "  'sample_rate_hz': 8000, 'output': 'text', 'timeout_s': 60}]",
               false);
    struct decoder_cut cut = {any_cut.signal, silence, 480, 48000, .can_wait = true};
    g_autoptr(cJSON) results = cJSON_CreateArray();
    for (int i = 0; i < 2; i++)
        assert_true(decoders_submit(decoders, &cut, collect, results));
    decoders_drain(decoders);
    for (int i = 0; i < 2; i++)
        assert_string_equal(text_at(cJSON_GetArrayItem(results, i), 0, "text"), "a");
    destroy(decoders);
}

static void a_decoder_takes_only_its_band_and_modulations(void **state)
{
    (void)state;
    struct decoders *decoders = create(
        "[{'name': 'direwolf', 'start_hz': '144M', 'stop_hz': '146M', 'modulations': 'FM, am'}]",
        true);
    assert_true(decoders_want(decoders, &(struct decoder_signal){144.8e6, 1e4, "am", 0}));
    assert_false(decoders_want(decoders, &(struct decoder_signal){144.8e6, 1e4, NULL, 0}));
    assert_false(decoders_want(decoders, &(struct decoder_signal){146e6, 1e4, "fm", 0}));
    assert_false(decoders_want(decoders, &(struct decoder_signal){NAN, 1e4, "fm", 0}));
    destroy(decoders);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_cut_gets_its_own_message_once),
        cmocka_unit_test(pulses_that_start_weakly_are_read),
        cmocka_unit_test(fsk_is_tried_with_other_rates_and_detectors),
        cmocka_unit_test(a_process_inherits_nothing_and_has_limits),
        cmocka_unit_test(json_loses_its_time_and_cannot_pose_as_another_decoder),
        cmocka_unit_test(a_bad_decoder_is_reported_and_paused_and_harms_no_other),
        cmocka_unit_test(what_a_decoder_starts_ends_with_it),
        cmocka_unit_test(every_cut_that_a_stuck_decoder_took_is_answered),
        cmocka_unit_test(live_messages_do_not_wait_for_a_decoder_that_hangs),
        cmocka_unit_test(a_pipe_waits_for_a_slow_decoder),
        cmocka_unit_test(a_decoder_takes_only_its_band_and_modulations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
