#include "scene.h"

#include <glib.h>
#include <stdbool.h>

#define NUMBER(name)                                                                               \
    {                                                                                              \
#name, offsetof(struct scene, name)                                                        \
    }

static const struct {
    const char *key;
    size_t offset;
} numbers[] = {
    NUMBER(noise_dbfs),   NUMBER(mean_byte),       NUMBER(ppm),
    NUMBER(blog_v4),      NUMBER(open_error),      NUMBER(control_delay_ms),
    NUMBER(stall),        NUMBER(reader_delay_ms), NUMBER(stall_opens),
    NUMBER(lose),         NUMBER(roll_off),        NUMBER(settle_ms),
    NUMBER(wandering_dc), NUMBER(submit_error),    NUMBER(bounce_at),
    NUMBER(no_tuner),     NUMBER(wedged),          NUMBER(dither),
    NUMBER(port),         NUMBER(fc0012),          NUMBER(hole_from_hz),
    NUMBER(hole_to_hz),   NUMBER(warm_above_hz),
};

static bool parse_number(const char *text, double *value)
{
    char *end;
    *value = g_ascii_strtod(text, &end);
    return end != text && *end == '\0';
}

static bool parse_tone(struct scene *scene, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", -1);
    guint count = g_strv_length(parts);
    double values[5] = {0};
    if ((count != 2 && count != 5) || scene->tone_count == SCENE_MAX_TONES)
        return false;
    for (guint i = 0; i < count; i++)
        if (!parse_number(parts[i], &values[i]))
            return false;
    scene->tones[scene->tone_count++] =
        (struct tone){values[0], values[1], values[2], values[3], values[4]};
    return true;
}

static bool parse_word(struct scene *scene, const char *word)
{
    g_auto(GStrv) pair = g_strsplit(word, "=", 2);
    if (!pair[1])
        return false;
    if (g_str_equal(pair[0], "serial"))
        return g_strlcpy(scene->serial, pair[1], sizeof scene->serial) < sizeof scene->serial;
    if (g_str_equal(pair[0], "tone"))
        return parse_tone(scene, pair[1]);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (g_str_equal(pair[0], numbers[i].key))
            return parse_number(pair[1], G_STRUCT_MEMBER_P(scene, numbers[i].offset));
    return false;
}

void scene_parse(struct scene *scene, const char *line)
{
    *scene =
        (struct scene){.serial = "00000001", .noise_dbfs = -35, .dither = 0.5, .mean_byte = 127.4};
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    for (char **word = words; *word; word++)
        if (**word && !parse_word(scene, *word))
            g_error("emulated dongle: cannot read \"%s\"", *word);
}
