/* The server's side of rtl_tcp: a greeting out, and five-byte commands in. Any thread. */
#pragma once

#include "source/source.h"

enum {
    PROTOCOL_GREETING_BYTES = 12,
    PROTOCOL_COMMAND_BYTES = 5,
};

/* All that a client can ask for. The bias tee is not among them. */
enum command_key {
    COMMAND_DIRECT_SAMPLING, /* first, since it decides which frequencies are valid */
    COMMAND_SAMPLE_RATE,
    COMMAND_PPM,
    COMMAND_GAIN,
    COMMAND_FREQUENCY,
    COMMAND_NOTHING,
};

/* The settings' keys, by value. */
extern const char *const command_key_names[];

struct tuning_command {
    enum command_key key;
    double value; /* as in receiver_settings, but a gain of NAN is the AGC */
};

/* One connection. */
struct protocol {
    uint8_t greeting[PROTOCOL_GREETING_BYTES];
    bool is_browser; /* and none of its bytes is a command */

    double gains_db[SOURCE_MAX_GAINS]; /* of the tuner that the greeting names */
    size_t gain_count;
    uint8_t command[PROTOCOL_COMMAND_BYTES];
    size_t filled;
    bool has_had_command;
};

/* `source_name` is the name in the source's status. What is no dongle passes for an R820T. */
struct protocol protocol_start(const char *source_name);
/* Takes the next byte from the client. Returns true, and fills *command, if it ends a command. */
bool protocol_take(struct protocol *protocol, uint8_t byte, struct tuning_command *command);
