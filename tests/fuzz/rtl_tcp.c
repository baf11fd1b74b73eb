/* An rtl_tcp server's address, and the tuner's number in its greeting. Nothing is connected. */
#include <string.h>

#include "fuzz.h"
#include "source/rtl2832.h"

/* These stand in for the supervisor. */
bool reader_should_stop(struct reader *reader G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

void reader_deliver(struct reader *reader G_GNUC_UNUSED,
                    const struct delivery *delivery G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

void fuzz_rtl_tcp(const struct input *input)
{
    g_autofree char *name = g_strconcat(rtl_tcp_backend.prefix, input->text, NULL);
    struct capabilities capabilities = {0};
    struct error err = {0};
    void *client = rtl_tcp_backend.create(name, &capabilities, &(struct reservation){0}, &err);
    if (succeeded(client, &err))
        rtl_tcp_backend.destroy(client);

    uint32_t tuner = 0;
    memcpy(&tuner, input->bytes, MIN(input->size, sizeof tuner));
    rtl2832_init_capabilities(&capabilities, "rtl_tcp", "rtl_tcp");
    rtl2832_add_tuner(&capabilities, GUINT32_FROM_BE(tuner));
    g_assert_true(capabilities.status.frequencies[0].low_hz <=
                  capabilities.status.frequencies[0].high_hz);
}
