/* What a hub reads of a site: its description, its topic and its frames. */
#include <string.h>
#include <zlib.h>

#include "features/sites/discovery.h"
#include "features/sites/protocol.h"
#include "features/stream/encoder.h"
#include "fuzz.h"

static void check_layout(const struct remote_layout *layout)
{
    struct bins bins = spectrum_params_bins(&layout->params);
    g_assert_true(bins.count >= 1 && bins.count <= SITE_MAX_BINS && bins.bin_hz > 0);
    g_assert_true(isfinite(bins.start_hz) && isfinite(spectrum_params_frame_s(&layout->params)));
}

void fuzz_site(const struct input *input)
{
    g_autofree char *source = g_strconcat("mqtt:", input->text, NULL);
    g_autofree char *id = discovery_id_for("sites/+", source);
    g_assert_true(!id || (g_ascii_isalnum(*id) && !strchr(id, '/') && strlen(id) <= 64));

    struct site_description site, again;
    struct error err = {0};
    if (!succeeded(site_description_read(input->bytes, input->size, &site, &err), &err))
        return;
    const char *texts[] = {site.name, site.error, site.device, site.url};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_assert_true(g_utf8_validate(texts[i], -1, NULL) && !strpbrk(texts[i], "\r\n\x1b"));
    g_assert_true(!*site.url || g_ascii_strncasecmp(site.url, "http", 4) == 0);
    if (site.has_layout)
        check_layout(&site.layout);
    g_autoptr(cJSON) json = site_description_to_json(&site);
    g_assert_true(site_description_from_json(json, &again, &err));
    g_assert_true(again.has_layout == site.has_layout && g_str_equal(again.name, site.name));
}

void fuzz_site_frame(const struct input *input)
{
    struct site_frame_head head;
    struct error err = {0};
    size_t head_size = site_frame_read_head(input->bytes, input->size, &head, &err);
    if (!succeeded(head_size > 0, &err))
        return;
    check_layout(&head.layout);
    /* Mutations would never pass zlib's checksum, so the rest is also tried as its content. */
    const uint8_t *rest = (const uint8_t *)input->bytes + head_size;
    size_t rest_size = input->size - head_size;
    frame_unref(site_frame_read_levels(&head, rest, rest_size, &err));
    uLongf size = compressBound(rest_size);
    g_autofree uint8_t *packed = g_malloc(size);
    g_assert_true(compress2(packed, &size, rest, rest_size, Z_NO_COMPRESSION) == Z_OK);
    struct frame *frame = site_frame_read_levels(&head, packed, size, &err);
    succeeded(frame != NULL, &err);
    if (!frame)
        return;

    for (uint32_t i = 0; i < frame->info.bins.count; i++)
        g_assert_true(frame->mean[i] >= 0 && frame->peak[i] >= frame->mean[i] &&
                      isfinite(frame->peak[i]));
    remote_adopt_frame(&(struct remote){0}, &head.layout.params, &frame->info);
    struct encoder *encoder = encoder_create();
    encoder_write_traces(encoder, ENCODING_PACKED, &frame->info, 0, frame->mean, frame->peak);
    encoder_destroy(encoder);
    frame_unref(frame);
}
