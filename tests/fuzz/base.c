/* Quantities and JSON. */
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/quantity.h"
#include "fuzz.h"

static void check_hz(const char *text)
{
    struct error err = {0};
    double hz = NAN, again_hz = NAN;
    if (!succeeded(quantity_parse_hz(text, &hz, &err), &err))
        return;
    g_assert_true(isfinite(hz));
    g_autofree char *upper = g_ascii_strup(text, -1);
    g_assert_true(quantity_parse_hz(upper, &again_hz, &err) && again_hz == hz);

    struct quantity_text shown = quantity_format(hz, "Hz");
    if (hz == floor(hz) && fabs(hz) < 1e11)
        g_assert_true(quantity_parse_hz(shown.text, &again_hz, &err) && again_hz == hz);
}

void fuzz_quantity(const struct input *input)
{
    struct error err = {0};
    double value = NAN;
    check_hz(input->text);
    if (succeeded(quantity_parse_number(input->text, "dB", &value, &err), &err))
        g_assert_true(isfinite(value));
    if (succeeded(quantity_parse_seconds(input->text, &value, &err), &err))
        g_assert_true(isfinite(value));
}

static void check_tree(const cJSON *item, int depth)
{
    g_assert_true(depth <= 32 && isfinite(item->valuedouble));
    g_assert_true(!item->string || g_utf8_validate(item->string, -1, NULL));
    g_assert_true(!item->valuestring || g_utf8_validate(item->valuestring, -1, NULL));
    for (const cJSON *child = item->child; child; child = child->next) {
        if (cJSON_IsObject(item))
            g_assert_true(cJSON_GetObjectItemCaseSensitive(item, child->string) == child);
        check_tree(child, depth + 1);
    }
}

void fuzz_json(const struct input *input)
{
    struct error err = {0};
    g_autoptr(cJSON) json = json_parse(input->bytes, input->size, &err);
    if (!succeeded(json, &err))
        return;
    g_assert_true(strlen(input->text) == input->size && g_utf8_validate(input->text, -1, NULL));
    check_tree(json, 0);
}
