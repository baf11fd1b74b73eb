/* What an rtl_tcp client sends to an outlet. The same text names the source. */
#include <math.h>

#include "features/rtl_tcp/protocol.h"
#include "fuzz.h"

static void check_wish(struct wish wish, uint8_t opcode)
{
    const uint8_t bias_tee = 0x0e;
    g_assert_true(wish.key <= WISH_NOTHING && (wish.key == WISH_NOTHING || opcode < bias_tee));
    g_assert_true(wish.key == WISH_GAIN || isfinite(wish.value));
    g_assert_true(wish.key != WISH_DIRECT_SAMPLING || (wish.value >= 0 && wish.value <= 2));
}

void fuzz_share(const struct input *input)
{
    struct protocol protocol = protocol_start(input->text);
    g_assert_true(protocol.gain_count > 0 && protocol.greeting[11] == protocol.gain_count);
    const uint8_t *bytes = (const uint8_t *)input->bytes;
    for (size_t i = 0; i < input->size; i++) {
        struct wish wish;
        bool has_wish = protocol_take(&protocol, bytes[i], &wish);
        g_assert_true(has_wish == ((i + 1) % PROTOCOL_COMMAND_BYTES == 0 && !protocol.is_browser));
        g_assert_false(has_wish && g_str_has_prefix(input->text, "POST "));
        if (has_wish)
            check_wish(wish, bytes[i + 1 - PROTOCOL_COMMAND_BYTES]);
    }
}
