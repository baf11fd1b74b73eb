/* An rtl_tcp server's address, and the tuner's number in its greeting. Nothing is connected. */
#include <string.h>

#include "fuzz.h"
#include "source/rtl2832.h"

/* These stand in for the supervisor. */
bool feed_should_stop(struct feed *feed G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

void feed_deliver(struct feed *feed G_GNUC_UNUSED, const struct delivery *delivery G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

void fuzz_rtl_tcp(const struct input *input)
{
    g_autofree char *name = g_strconcat(rtl_tcp_backend.prefix, input->text, NULL);
    struct traits traits = {0};
    struct error err = {0};
    void *client = rtl_tcp_backend.create(name, &traits, &err);
    if (succeeded(client, &err))
        rtl_tcp_backend.destroy(client);

    uint32_t tuner = 0;
    memcpy(&tuner, input->bytes, MIN(input->size, sizeof tuner));
    rtl2832_common_traits(&traits, "rtl_tcp", "rtl_tcp");
    rtl2832_add_tuner(&traits, GUINT32_FROM_BE(tuner));
    g_assert_true(traits.status.frequencies[0].low_hz <= traits.status.frequencies[0].high_hz);
}
