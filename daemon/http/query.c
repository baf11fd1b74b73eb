#include "http/query.h"

#include <math.h>

#include "base/json.h"
#include "base/quantity.h"
#include "base/timestamp.h"

static bool parse_number(const struct query_parameter *parameter, const char *given,
                         struct error *err)
{
    /* A query turns the plus of an unescaped 1e+08 into a space. */
    g_autofree char *text = g_strdup(given);
    for (char *c = text; *c; c++)
        if (g_ascii_tolower(c[0]) == 'e' && c[1] == ' ' && g_ascii_isdigit(c[2]))
            c[1] = '+';

    switch (parameter->type) {
    case QUERY_HZ:
        return quantity_parse_hz(text, parameter->value, err);
    case QUERY_SECONDS:
        return quantity_parse_seconds(text, parameter->value, err);
    case QUERY_TIME:
        return timestamp_parse(text, parameter->value, err);
    default:
        return quantity_parse_number(text, parameter->unit, parameter->value, err);
    }
}

static bool read_number(const struct query_parameter *parameter, const char *text,
                        struct error *err)
{
    if (!parse_number(parameter, text, err))
        return error_set(err, ERROR_INVALID, "%s: %s", parameter->name, err->text);
    double value = *(double *)parameter->value;
    bool is_bounded = parameter->min < parameter->max;
    if ((!is_bounded || (value >= parameter->min && value <= parameter->max)) &&
        (parameter->type != QUERY_WHOLE || value == floor(value)))
        return true;

    g_autoptr(GString) rule =
        g_string_new(parameter->type == QUERY_WHOLE ? "a whole number" : "a number");
    if (is_bounded)
        g_string_append_printf(rule, " from %.15g", parameter->min);
    if (is_bounded && isfinite(parameter->max))
        g_string_append_printf(rule, " to %.15g", parameter->max);
    return error_set(err, ERROR_INVALID, "%s must be %s, not \"%s\"", parameter->name, rule->str,
                     text);
}

static bool read_switch(const cJSON *item, bool *value, struct error *err)
{
    static const char *const names[] = {"false", "true", "0", "1", "off", "on", "no", "yes", NULL};
    int index = 0;
    bool ok = json_read_choice(item, names, &index, err);
    *value = index % 2;
    return ok;
}

static bool read_value(const struct query_parameter *parameter, const cJSON *item,
                       struct error *err)
{
    switch (parameter->type) {
    case QUERY_SWITCH:
        return read_switch(item, parameter->value, err);
    case QUERY_CHOICE:
        return json_read_choice(item, parameter->choices, parameter->value, err);
    case QUERY_TEXT:
        *(const char **)parameter->value = item->valuestring;
        return true;
    default:
        return read_number(parameter, item->valuestring, err);
    }
}

static bool read_item(const struct query_parameter *parameters, const cJSON *item,
                      struct error *err)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (const struct query_parameter *parameter = parameters; parameter->name; parameter++) {
        if (g_str_equal(parameter->name, item->string))
            return !parameter->value || read_value(parameter, item, err);
        g_string_append_printf(known, "%s%s", known->len ? ", " : "", parameter->name);
    }
    return error_set(err, ERROR_INVALID, "unknown parameter \"%s\"; this route takes %s",
                     item->string, known->len ? known->str : "none");
}

bool query_read(const struct http_request *request, const struct query_parameter *parameters,
                struct error *err)
{
    for (const cJSON *item = request->query ? request->query->child : NULL; item; item = item->next)
        if (!read_item(parameters, item, err))
            return false;
    return true;
}
