#include "features/rtl_tcp/protocol.h"

#include <glib.h>
#include <math.h>
#include <rtl-sdr.h>
#include <string.h>

#include "source/rtl2832.h"

enum opcode {
    SET_FREQUENCY = 0x01,
    SET_RATE = 0x02,
    SET_MANUAL_GAIN = 0x03,
    SET_GAIN = 0x04,
    SET_PPM = 0x05,
    SET_DIRECT_SAMPLING = 0x09,
    SET_GAIN_INDEX = 0x0d,
};

const char *const command_key_names[] = {
    [COMMAND_DIRECT_SAMPLING] = "direct_sampling",
    [COMMAND_SAMPLE_RATE] = "sample_rate_hz",
    [COMMAND_PPM] = "ppm",
    [COMMAND_GAIN] = "gain_db",
    [COMMAND_FREQUENCY] = "frequency_hz",
};

/* A dongle's name ends as this one does. */
static struct source_status describe_tuner(uint32_t tuner)
{
    struct capabilities capabilities;
    rtl2832_init_capabilities(&capabilities, "rtl_tcp", "");
    rtl2832_add_tuner(&capabilities, tuner);
    return capabilities.status;
}

static uint32_t find_tuner(const char *source_name)
{
    for (uint32_t tuner = RTLSDR_TUNER_E4000; tuner <= RTLSDR_TUNER_R828D; tuner++) {
        struct source_status facts = describe_tuner(tuner);
        if (strstr(source_name, facts.name))
            return tuner;
    }
    return RTLSDR_TUNER_R820T;
}

struct protocol protocol_start(const char *source_name)
{
    uint32_t tuner = find_tuner(source_name);
    struct source_status facts = describe_tuner(tuner);
    struct protocol protocol = {.greeting = "RTL0", .gain_count = facts.gain_count};
    uint32_t numbers[] = {GUINT32_TO_BE(tuner), GUINT32_TO_BE((uint32_t)facts.gain_count)};
    memcpy(protocol.greeting + 4, numbers, sizeof numbers);
    memcpy(protocol.gains_db, facts.gains_db, sizeof protocol.gains_db);
    return protocol;
}

/* Any web page can make a browser send bytes of its choice to a local port, behind one of these. */
static bool opens_as_browser(const uint8_t *command)
{
    static const char *const openings[] = {"GET /", "POST ", "HEAD ", "OPTIO", "\x16\x03"};
    for (size_t i = 0; i < G_N_ELEMENTS(openings); i++)
        if (memcmp(command, openings[i], strlen(openings[i])) == 0)
            return true;
    return false;
}

static struct tuning_command interpret(const struct protocol *protocol)
{
    static const struct tuning_command nothing = {COMMAND_NOTHING, 0};
    uint32_t value;
    memcpy(&value, protocol->command + 1, sizeof value);
    value = GUINT32_FROM_BE(value);
    switch (protocol->command[0]) {
    case SET_FREQUENCY:
        return (struct tuning_command){COMMAND_FREQUENCY, value};
    case SET_RATE:
        return (struct tuning_command){COMMAND_SAMPLE_RATE, value};
    case SET_MANUAL_GAIN: /* manual mode begins with the gain that follows */
        return value == 0 ? (struct tuning_command){COMMAND_GAIN, NAN} : nothing;
    case SET_GAIN:
        return (struct tuning_command){COMMAND_GAIN, (int32_t)value / 10.0};
    case SET_PPM:
        return (struct tuning_command){COMMAND_PPM, (int32_t)value};
    case SET_DIRECT_SAMPLING:
        return value <= 2 ? (struct tuning_command){COMMAND_DIRECT_SAMPLING, value} : nothing;
    case SET_GAIN_INDEX:
        return value < protocol->gain_count
                   ? (struct tuning_command){COMMAND_GAIN, protocol->gains_db[value]}
                   : nothing;
    default:
        return nothing;
    }
}

bool protocol_take(struct protocol *protocol, uint8_t byte, struct tuning_command *command)
{
    protocol->command[protocol->filled++] = byte;
    if (protocol->filled < PROTOCOL_COMMAND_BYTES)
        return false;
    protocol->filled = 0;
    if (!protocol->has_had_command)
        protocol->is_browser = opens_as_browser(protocol->command);
    protocol->has_had_command = true;
    *command = interpret(protocol);
    return !protocol->is_browser;
}
