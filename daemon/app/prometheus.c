#include "app/prometheus.h"

#include <string.h>

/* The format wants each metric's lines together. */
struct prometheus {
    GPtrArray *metrics, *lines;
};

struct prometheus *prometheus_create(void)
{
    struct prometheus *out = g_new(struct prometheus, 1);
    *out = (struct prometheus){g_ptr_array_new(), g_ptr_array_new()};
    return out;
}

static void append_label(GString *line, const char *name, const char *value)
{
    g_string_append_printf(line, "%s=\"", name);
    for (const char *c = value; *c; c++) {
        if (strchr("\\\"\n", *c))
            g_string_append_c(line, '\\');
        g_string_append_c(line, *c == '\n' ? 'n' : *c);
    }
    g_string_append_c(line, '"');
}

static GString *lines_of(struct prometheus *out, const struct metric *metric)
{
    guint index = 0;
    if (g_ptr_array_find(out->metrics, metric, &index))
        return out->lines->pdata[index];
    GString *lines = g_string_new(NULL);
    g_string_printf(lines, "# HELP spectrumd_%s %s\n# TYPE spectrumd_%s %s\n", metric->name,
                    metric->help, metric->name,
                    g_str_has_suffix(metric->name, "_total") ? "counter" : "gauge");
    g_ptr_array_add(out->metrics, (void *)metric);
    g_ptr_array_add(out->lines, lines);
    return lines;
}

void prometheus_add(struct prometheus *out, const struct metric *metric, const char *const *labels,
                    double value)
{
    GString *line = lines_of(out, metric);
    g_string_append_printf(line, "spectrumd_%s", metric->name);
    for (size_t i = 0; labels && labels[i]; i += 2) {
        g_string_append_c(line, i == 0 ? '{' : ',');
        append_label(line, labels[i], labels[i + 1]);
    }
    g_string_append_printf(line, "%s %.15g\n", labels ? "}" : "", value);
}

GBytes *prometheus_finish(struct prometheus *out)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < out->lines->len; i++) {
        g_autoptr(GString) lines = out->lines->pdata[i];
        g_string_append(text, lines->str);
    }
    g_ptr_array_unref(out->metrics);
    g_ptr_array_unref(out->lines);
    g_free(out);
    return g_string_free_to_bytes(text);
}
