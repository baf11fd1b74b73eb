/* What an rtl_tcp client sends to an outlet. The same text names the source. */
#include <math.h>

#include "features/rtl_tcp/protocol.h"
#include "fuzz.h"

static void check_command(struct tuning_command command, uint8_t opcode)
{
    const uint8_t bias_tee = 0x0e;
    g_assert_true(command.key <= COMMAND_NOTHING &&
                  (command.key == COMMAND_NOTHING || opcode < bias_tee));
    g_assert_true(command.key == COMMAND_GAIN || isfinite(command.value));
    g_assert_true(command.key != COMMAND_DIRECT_SAMPLING ||
                  (command.value >= 0 && command.value <= 2));
}

void fuzz_share(const struct input *input)
{
    struct protocol protocol = protocol_start(input->text);
    g_assert_true(protocol.gain_count > 0 && protocol.greeting[11] == protocol.gain_count);
    const uint8_t *bytes = (const uint8_t *)input->bytes;
    for (size_t i = 0; i < input->size; i++) {
        struct tuning_command command;
        bool has_command = protocol_take(&protocol, bytes[i], &command);
        g_assert_true(has_command ==
                      ((i + 1) % PROTOCOL_COMMAND_BYTES == 0 && !protocol.is_browser));
        g_assert_false(has_command && g_str_has_prefix(input->text, "POST "));
        if (has_command)
            check_command(command, bytes[i + 1 - PROTOCOL_COMMAND_BYTES]);
    }
}
