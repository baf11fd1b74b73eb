/* Decoders: other programs that turn transmissions into messages. */
#include "features/decoders/decoders.h"

struct decoders *decoders_of(const struct app *app G_GNUC_UNUSED,
                             const struct dispatcher *dispatcher G_GNUC_UNUSED)
{
    return NULL;
}

struct decoders *decoders_create(const struct receiver_settings *settings G_GNUC_UNUSED,
                                 bool is_lossless G_GNUC_UNUSED)
{
    return NULL;
}

void decoders_destroy(struct decoders *decoders G_GNUC_UNUSED)
{
}

bool decoders_want(struct decoders *decoders G_GNUC_UNUSED,
                   const struct decoder_signal *signal G_GNUC_UNUSED)
{
    return false;
}

bool decoders_submit(struct decoders *decoders G_GNUC_UNUSED,
                     const struct decoder_cut *cut G_GNUC_UNUSED,
                     decoders_callback *done G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
    return false;
}

void decoders_drain(struct decoders *decoders G_GNUC_UNUSED)
{
}

void decoders_close(struct decoders *decoders G_GNUC_UNUSED)
{
}

const struct feature decoders_feature = {0};
