#include "app/command_options.h"

#include <math.h>

#include "base/json.h"
#include "base/quantity.h"
#include "settings/layered_config.h"

bool options_parse_count(const char *name, const char *text, size_t least, size_t most,
                         size_t *count, struct error *err)
{
    double value = 0;
    if (!quantity_parse_number(text, NULL, &value, err) || value != floor(value) ||
        value < (double)least || value > (double)most)
        return error_set(err, ERROR_USAGE, "--%s takes a whole number from %zu to %zu, not \"%s\"",
                         name, least, most, text);
    *count = (size_t)value;
    return true;
}

bool options_count(const struct command_line *line, const char *name, size_t most, size_t *count,
                   struct error *err)
{
    const char *text = command_line_value(line, name);
    return !text || options_parse_count(name, text, 1, most, count, err);
}

bool options_choice(const struct command_line *line, const char *name, const char *const *choices,
                    int *index, struct error *err)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(line->options, name);
    return !item || json_read_choice(item, choices, index, err) ||
           error_set(err, ERROR_USAGE, "--%s", err->text);
}

struct opencl_context *options_open_opencl(const struct command_line *line, struct error *err)
{
    struct layered_config *config = settings_from_flags(line);
    struct opencl_context *opencl = opencl_open(settings_values(config)->opencl, err);
    settings_free(config);
    return opencl;
}
