#include "features/audio/ogg_opus.h"

#include "base/quantity.h"

enum {
    NARROW_BITS_PER_S = 64000,
    BROADCAST_BITS_PER_S = 96000,
    COMPACT_NARROW_BITS_PER_S = 24000,
    COMPACT_BROADCAST_BITS_PER_S = 32000,
    COMPLEXITY = 5,     /* of 10: the least with the pitch filter, which keeps tones clean */
    WIDEBAND_HZ = 7000, /* what Opus calls so reaches 8 kHz; this leaves room for the pitch of CW */
};

OggOpusEnc *ogg_opus_create(const struct tuning *tuning, struct error *err)
{
    OggOpusComments *comments = ope_comments_create();
    int status = OPE_ALLOC_FAIL;
    OggOpusEnc *encoder = NULL;
    if (comments) {
        ope_comments_add(comments, "TITLE", quantity_format(tuning->frequency_hz, "Hz").text);
        encoder = ope_encoder_create_pull(comments, SOUND_RATE_HZ, 1, 0, &status);
        ope_comments_destroy(comments);
    }
    if (!encoder) {
        error_set(err, ERROR_SYSTEM, "cannot start the Opus encoder: %s", ope_strerror(status));
        return NULL;
    }
    int bits_per_s = tuning->mode == MODE_WFM ? BROADCAST_BITS_PER_S : NARROW_BITS_PER_S;
    ope_encoder_ctl(encoder, OPUS_SET_BITRATE(bits_per_s));
    ope_encoder_ctl(encoder, OPUS_SET_COMPLEXITY(COMPLEXITY));
    if (tuning->mode == MODE_NFM || MAX(-tuning->low_hz, tuning->high_hz) < WIDEBAND_HZ)
        ope_encoder_ctl(encoder, OPUS_SET_MAX_BANDWIDTH(OPUS_BANDWIDTH_WIDEBAND));
    /* Its speech coder costs more, and distorts the tones of data modes. */
    ope_encoder_ctl(encoder, OPUS_SET_SIGNAL(OPUS_SIGNAL_MUSIC));
    /* By default it looks two seconds ahead. */
    ope_encoder_ctl(encoder, OPE_SET_DECISION_DELAY(0));
    return encoder;
}

OggOpusEnc *ogg_opus_create_compact(const struct tuning *tuning, struct error *err)
{
    OggOpusEnc *encoder = ogg_opus_create(tuning, err);
    if (!encoder)
        return NULL;
    int bits_per_s =
        tuning->mode == MODE_WFM ? COMPACT_BROADCAST_BITS_PER_S : COMPACT_NARROW_BITS_PER_S;
    ope_encoder_ctl(encoder, OPUS_SET_BITRATE(bits_per_s));
    /* Else pure tones take up to twice the rate. */
    ope_encoder_ctl(encoder, OPUS_SET_VBR_CONSTRAINT(1));
    ope_encoder_ctl(encoder, OPE_SET_COMMENT_PADDING(0));
    ope_encoder_ctl(encoder, OPE_SET_MUXING_DELAY(SOUND_RATE_HZ / 2));
    return encoder;
}

static GBytes *take_pages(OggOpusEnc *opus, bool ends_page)
{
    GByteArray *pages = g_byte_array_new();
    unsigned char *page = NULL;
    opus_int32 size = 0;
    while (ope_encoder_get_page(opus, &page, &size, ends_page) == 1)
        g_byte_array_append(pages, page, (guint)size);
    return g_byte_array_free_to_bytes(pages);
}

GBytes *ogg_opus_head(OggOpusEnc *opus)
{
    ope_encoder_flush_header(opus);
    return take_pages(opus, true);
}

GBytes *ogg_opus_encode(OggOpusEnc *opus, const struct sound *sound)
{
    ope_encoder_write(opus, sound->samples, (int)sound->count);
    return take_pages(opus, true);
}

GBytes *ogg_opus_append(OggOpusEnc *opus, const int16_t *samples, size_t count)
{
    ope_encoder_write(opus, samples, (int)count);
    return take_pages(opus, false);
}

GBytes *ogg_opus_finish(OggOpusEnc *opus)
{
    ope_encoder_drain(opus);
    return take_pages(opus, true);
}
