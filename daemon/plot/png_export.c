#include "plot/png_export.h"

#include <png.h>

#include "plot/canvas.h"

enum {
    PALETTE_SIZE = 256,
    CACHE_BITS = 13,
};

static cairo_status_t append_bytes(void *context, const unsigned char *bytes, unsigned count)
{
    g_byte_array_append(context, bytes, count);
    return CAIRO_STATUS_SUCCESS;
}

GBytes *png_export(cairo_t *cairo, struct error *err)
{
    g_autoptr(GByteArray) png = g_byte_array_new();
    cairo_status_t status = cairo_status(cairo);
    if (status == CAIRO_STATUS_SUCCESS)
        status = cairo_surface_write_to_png_stream(cairo_get_target(cairo), append_bytes, png);
    cairo_destroy(cairo);
    if (status == CAIRO_STATUS_SUCCESS)
        return g_byte_array_free_to_bytes(g_steal_pointer(&png));
    error_set(err, ERROR_SYSTEM, "cannot draw the picture: %s", cairo_status_to_string(status));
    return NULL;
}

struct palette {
    uint8_t rgb[PALETTE_SIZE][3];
    uint32_t cached_pixels[1 << CACHE_BITS]; /* with the top byte set, so that 0 is none */
    uint8_t cached_indexes[1 << CACHE_BITS];
};

static int channel(uint32_t colour, int index)
{
    return (int)(colour >> (16 - 8 * index) & 255);
}

/* The spare entries are shades from the background to the text colour, for antialiased text. */
static void fill_palette(struct palette *palette, const uint32_t *colours, int count)
{
    for (int i = 0; i < PALETTE_SIZE; i++)
        for (int c = 0; c < 3; c++)
            palette->rgb[i][c] =
                (uint8_t)(i < count ? channel(colours[i], c)
                                    : channel(BACKGROUND_RGB, c) +
                                          (channel(TEXT_RGB, c) - channel(BACKGROUND_RGB, c)) *
                                              (i - count) / (PALETTE_SIZE - 1 - count));
}

static uint8_t find_nearest(const struct palette *palette, uint32_t pixel)
{
    int nearest = 0, least = INT_MAX;
    for (int i = 0; i < PALETTE_SIZE; i++) {
        int distance = 0;
        for (int c = 0; c < 3; c++)
            distance += ABS(palette->rgb[i][c] - channel(pixel, c));
        if (distance < least) {
            least = distance;
            nearest = i;
        }
    }
    return (uint8_t)nearest;
}

static uint8_t index_of(struct palette *palette, uint32_t pixel)
{
    pixel |= 0xff000000;
    uint32_t slot = pixel * 2654435761U >> (32 - CACHE_BITS);
    if (palette->cached_pixels[slot] != pixel) {
        palette->cached_pixels[slot] = pixel;
        palette->cached_indexes[slot] = find_nearest(palette, pixel);
    }
    return palette->cached_indexes[slot];
}

GBytes *png_export_indexed(cairo_t *cairo, const uint32_t *colours, size_t count, struct error *err)
{
    g_assert(count + 2 <= PALETTE_SIZE);
    if (cairo_status(cairo) != CAIRO_STATUS_SUCCESS)
        return png_export(cairo, err);
    g_autofree struct palette *palette = g_new0(struct palette, 1);
    fill_palette(palette, colours, (int)count);

    cairo_surface_t *surface = cairo_get_target(cairo);
    cairo_surface_flush(surface);
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)cairo_image_surface_get_width(surface),
                       .height = (png_uint_32)cairo_image_surface_get_height(surface),
                       .format = PNG_FORMAT_RGB_COLORMAP,
                       .flags = PNG_IMAGE_FLAG_FAST,
                       .colormap_entries = PALETTE_SIZE};
    const unsigned char *line = cairo_image_surface_get_data(surface);
    g_autofree uint8_t *indexes = g_malloc_n(image.height, image.width);
    for (size_t y = 0; y < image.height; y++, line += cairo_image_surface_get_stride(surface))
        for (size_t x = 0; x < image.width; x++)
            indexes[y * image.width + x] = index_of(palette, ((const uint32_t *)line)[x]);
    cairo_destroy(cairo);

    png_alloc_size_t bytes = PNG_IMAGE_PNG_SIZE_MAX(image);
    g_autofree void *png = g_malloc(bytes);
    if (png_image_write_to_memory(&image, png, &bytes, 0, indexes, 0, palette->rgb))
        return g_bytes_new(png, bytes);
    error_set(err, ERROR_SYSTEM, "cannot write the picture: %s", image.message);
    return NULL;
}
