#include "support/unit.h"

#include <stdlib.h>

#include "base/json.h"
#include "settings/command_line.h"
#include "support/setting_table.h"

static const struct command_spec serve = {.name = "", .summary = "", .takes_all_settings = true};
static const struct command_spec psd = {
    .name = "psd",
    .operand = "FILE",
    .summary = "A file's spectrum.",
    .setting_keys = (const char *const[]){"fft_size", "swap_iq", NULL},
    .options =
        (const struct command_option[]){{"png", "FILE", "Draw it"}, {"quiet", NULL, "No bar"}, {0}},
};

struct parsed {
    bool ok;
    char **argv;
    struct command_line line;
    struct error err;
};

static struct parsed parse(const struct command_spec *spec, const char *arguments)
{
    struct parsed parsed = {0};
    int argc;
    assert_true(g_shell_parse_argv(arguments, &argc, &parsed.argv, NULL));
    parsed.ok = command_line_parse(spec, whole_setting_table(), argc, parsed.argv, &parsed.line,
                                   &parsed.err);
    return parsed;
}

static void clear(struct parsed *parsed)
{
    command_line_clear(&parsed->line);
    g_strfreev(parsed->argv);
}

static void gives_each_spelling_its_normal_value(void **state)
{
    (void)state;
    static const char *const examples[][2] = {
        {"--frequency 433.92M", "433920000"},
        {"--frequency=10489550001", "10489550001"},
        {"--frequency 1M --frequency 2M", "2000000"},
        {"--converter-offset -125M", "-125000000"},
        {"--gain '-1,5 dB'", "-1.5"},
        {"--gain AUTO", "\"auto\""},
        {"--bias-tee", "true"},
        {"--bias-tee off", "false"},
        {"--bias-tee=yes", "true"},
        {"--bias-tee --no-bias-tee", "false"},
        {"--remove-dc auto", "\"auto\""},
        {"--direct-sampling", "\"q\""},
        {"--direct-sampling 1", "\"i\""},
        {"--direct-sampling=2", "\"q\""},
        {"--direct-sampling I", "\"i\""},
        {"--no-direct-sampling", "\"off\""},
        {"--window Blackman_Harris", "\"blackman-harris\""},
        {"--overlap 75%", "0.75"},
        {"--fft-size 1000", "1000"},
        {"--fft-size 4,194,304", "4194304"},
        {"--source -", "\"-\""},
        {"--source RTLSDR:Attic", "\"rtlsdr:Attic\""},
        {"--source Demo.cu8", "\"Demo.cu8\""},
        {"--listen [::1]:0", "\"[::1]:0\""},
        {"--listen :80", "\":80\""},
        {"--max-anonymous-integration-s 5min", "300"},
        {"--allowed-hosts 'A.example:80, b' --allowed-hosts https://c/sdr/",
         "[\"a.example\",\"b\",\"c\"]"},
        {"--allowed-hosts b\u00fccher.example", "[\"xn--bcher-kva.example\"]"},
        {"--allowed-origins HTTPS://A.example:443/,http://[::1]:81",
         "[\"https://a.example\",\"http://[::1]:81\"]"},
        {"--trusted-proxies 10.0.0.0/8,::1", "[\"10.0.0.0/8\",\"::1\"]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        struct parsed parsed = parse(&serve, examples[i][0]);
        if (!parsed.ok)
            fail_msg("%s", parsed.err.text);
        g_autofree char *value = cJSON_PrintUnformatted(parsed.line.settings->child);
        assert_string_equal(value, examples[i][1]);
        clear(&parsed);
    }
}

static void assert_refused(const struct command_spec *spec, const char *arguments,
                           const char *cause)
{
    struct parsed parsed = parse(spec, arguments);
    if (parsed.ok)
        fail_msg("%s passed", arguments);
    assert_int_equal(parsed.err.code, ERROR_USAGE);
    assert_contains(parsed.err.text, cause);
    clear(&parsed);
}

static void names_the_flag_and_the_cause(void **state)
{
    (void)state;
    static const char *const faults[][2] = {
        {"--fft-sise 64", "--fft-sise; the nearest is --fft-size"},
        {"--freq 1M", "nearest is --frequency"},
        {"--sample-rate 1M", "nearest is --rate"},
        {"-gain 3", "nearest is --gain"},
        {"--no-gain", "unknown flag --no-gain"},
        {"--frequency", "--frequency needs a value"},
        {"--frequency --rate 1M", "--frequency needs a value"},
        {"--config=", "--config needs a value"},
        {"--frequency 433 MHz", "unexpected argument \"MHz\""},
        {"--frequency 1,234M", "--frequency: \"1,234M\" is ambiguous"},
        {"--frequency -1", "not in the range 0 Hz to"},
        {"--fft-size 63", "64 to 4194304"},
        {"--fft-size 4194305", "64 to 4194304"},
        {"--fft-size 64.5", "whole number"},
        {"--fft-size 64k", "1000 or 1024"},
        {"--fft-size \xff", "not a number"},
        {"--max-viewers 2.000", "decimals or thousands"},
        {"--overlap 50", "0 to 0.9375"},
        {"--fps 0", "0.01 to 1000"},
        {"--gain high", "auto, agc or a number"},
        {"--window kaiser", "hann, rect, hamming"},
        {"--bias-tee=maybe", "true, false"},
        {"--no-bias-tee=1", "takes no value"},
        {"--direct-sampling=3", "off, i, q"},
        {"--source=", "--source"},
        {"--listen 8750", "address and port"},
        {"--listen 127.0.0.1", "address and port"},
        {"--listen 127.0.0.1:65536", "address and port"},
        {"--listen 127.0.0.256:80", "address and port"},
        {"--listen ::1:80", "address and port"},
        {"--listen http://localhost:80", "address and port"},
        {"--allowed-hosts *.example", "host name"},
        {"--allowed-origins example.org", "https://"},
        {"--trusted-proxies 10.0.0.0/33", "network"},
        {"--trusted-proxies proxy.example", "IP address"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        assert_refused(&serve, faults[i][0], faults[i][1]);
}

static void reads_a_commands_own_flags_and_operand(void **state)
{
    (void)state;
    struct parsed parsed = parse(&psd, "--png out.png --quiet --swap-iq -- --odd.cu8");
    assert_true(parsed.ok);
    assert_string_equal(parsed.line.operand, "--odd.cu8");
    assert_string_equal(command_line_value(&parsed.line, "png"), "out.png");
    assert_true(command_line_switch(&parsed.line, "quiet"));
    clear(&parsed);

    parsed = parse(&psd, "--swap-iq - --no-quiet");
    assert_string_equal(parsed.line.operand, "-");
    assert_null(command_line_value(&parsed.line, "png"));
    assert_false(command_line_switch(&parsed.line, "quiet"));
    clear(&parsed);

    assert_refused(&psd, "--quiet", "psd needs a FILE");
    assert_refused(&psd, "a b", "unexpected argument \"b\"");
    assert_refused(&psd, "a --listen :1", "unknown flag --listen");
    assert_refused(&psd, "a --config c", "unknown flag --config");
}

static void help_wins_over_faults_and_lists_only_the_commands_flags(void **state)
{
    (void)state;
    struct parsed parsed = parse(&psd, "--wrong -h");
    assert_true(parsed.ok && parsed.line.wants_help);
    clear(&parsed);

    char *help;
    size_t bytes;
    FILE *stream = open_memstream(&help, &bytes);
    command_line_print_help(&psd, whole_setting_table(), stream);
    fclose(stream);
    assert_contains(help, "Usage: spectrumd psd FILE [flags]");
    assert_contains(help, "--png FILE");
    assert_contains(help, "--[no-]swap-iq");
    assert_contains(help, "4096)");
    assert_null(strstr(help, "--listen"));
    free(help);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_each_spelling_its_normal_value),
        cmocka_unit_test(names_the_flag_and_the_cause),
        cmocka_unit_test(reads_a_commands_own_flags_and_operand),
        cmocka_unit_test(help_wins_over_faults_and_lists_only_the_commands_flags),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
