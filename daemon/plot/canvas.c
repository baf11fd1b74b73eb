#include "plot/canvas.h"

#include <glib.h>
#include <math.h>
#include <png.h>

enum {
    TEXT_PX = 13,
};

cairo_t *canvas_new(int width_px, int height_px)
{
    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width_px, height_px);
    cairo_t *cairo = cairo_create(surface);
    cairo_surface_destroy(surface);
    canvas_set_colour(cairo, BACKGROUND_RGB);
    cairo_paint(cairo);
    cairo_set_line_width(cairo, 1);
    cairo_set_line_join(cairo, CAIRO_LINE_JOIN_ROUND);
    return cairo;
}

void canvas_set_colour(cairo_t *cairo, uint32_t rgb)
{
    cairo_set_source_rgb(cairo, (rgb >> 16) / 255.0, (rgb >> 8 & 255) / 255.0, (rgb & 255) / 255.0);
}

void canvas_line(cairo_t *cairo, uint32_t rgb, double x, double y, double dx, double dy)
{
    canvas_set_colour(cairo, rgb);
    cairo_rectangle(cairo, floor(x), floor(y), MAX(dx, 1), MAX(dy, 1));
    cairo_fill(cairo);
}

void canvas_frame(cairo_t *cairo, struct box box)
{
    canvas_set_colour(cairo, MUTED_RGB);
    cairo_rectangle(cairo, box.left - 0.5, box.top - 0.5, box.width + 1, box.height + 1);
    cairo_stroke(cairo);
}

double canvas_text_width_px(cairo_t *cairo, const char *text)
{
    cairo_text_extents_t extents;
    cairo_text_extents(cairo, text, &extents);
    return extents.x_advance;
}

void canvas_text(cairo_t *cairo, uint32_t rgb, double x, double y, double anchor, const char *text)
{
    canvas_set_colour(cairo, rgb);
    cairo_move_to(cairo, round(x - anchor * canvas_text_width_px(cairo, text)),
                  round(y + TEXT_PX * 0.36));
    cairo_show_text(cairo, text);
}

static void draw_heading(cairo_t *cairo, uint32_t rgb, struct box box, double y, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *shown = g_strdup(valid);
    for (long kept = g_utf8_strlen(valid, -1); canvas_text_width_px(cairo, shown) > box.width;
         kept--) {
        g_free(shown);
        shown =
            g_strdup_printf("%.*s…", (int)(g_utf8_offset_to_pointer(valid, kept) - valid), valid);
    }
    canvas_text(cairo, rgb, box.left, y, 0, shown);
}

static void set_font(cairo_t *cairo, cairo_font_weight_t weight, double size_px)
{
    cairo_select_font_face(cairo, "sans-serif", CAIRO_FONT_SLANT_NORMAL, weight);
    cairo_set_font_size(cairo, size_px);
}

void canvas_headings(cairo_t *cairo, struct box box, const char *title, const char *subtitle)
{
    set_font(cairo, CAIRO_FONT_WEIGHT_BOLD, 17);
    draw_heading(cairo, TEXT_RGB, box, 26, title);
    set_font(cairo, CAIRO_FONT_WEIGHT_NORMAL, TEXT_PX);
    draw_heading(cairo, MUTED_RGB, box, 51, subtitle);
}

/* ---- PNG ---- */

enum {
    PALETTE_SIZE = 256,
    CACHE_BITS = 13,
};

static cairo_status_t append_bytes(void *context, const unsigned char *bytes, unsigned count)
{
    g_byte_array_append(context, bytes, count);
    return CAIRO_STATUS_SUCCESS;
}

GBytes *canvas_to_png(cairo_t *cairo, struct error *err)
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

GBytes *canvas_to_png_indexed(cairo_t *cairo, const uint32_t *colours, size_t count,
                              struct error *err)
{
    g_assert(count + 2 <= PALETTE_SIZE);
    if (cairo_status(cairo) != CAIRO_STATUS_SUCCESS)
        return canvas_to_png(cairo, err);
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
