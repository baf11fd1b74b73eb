#include "app/prometheus.h"

#include <string.h>

/* The format wants each metric's lines together. */
struct prometheus {
    GPtrArray *metrics, *lines;
    const struct metric *table;
    const char *receiver;
};

struct prometheus *prometheus_create(void)
{
    struct prometheus *out = g_new(struct prometheus, 1);
    *out = (struct prometheus){.metrics = g_ptr_array_new(), .lines = g_ptr_array_new()};
    return out;
}

static void append_label(GString *labels, const char *name, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(labels, "%c%s=\"", labels->len ? ',' : '{', name);
    for (const char *c = value; *c; c++) {
        /* The format has no escape for other control characters, so they are spelt out. */
        if (g_ascii_iscntrl(*c) && *c != '\n') {
            g_string_append_printf(labels, "\\\\x%02x", *c);
            continue;
        }
        if (strchr("\\\"\n", *c))
            g_string_append_c(labels, '\\');
        g_string_append_c(labels, *c == '\n' ? 'n' : *c);
    }
    g_string_append_c(labels, '"');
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

void prometheus_select(struct prometheus *out, const struct metric *table, const char *receiver)
{
    out->table = table;
    out->receiver = receiver;
}

void prometheus_add_labelled(struct prometheus *out, const char *name, double value,
                             const char *first, const char *second)
{
    const struct metric *metric = out->table;
    while (metric->name && !g_str_equal(metric->name, name))
        metric++;
    g_assert(metric->name && !first == !metric->labels[0] && !second == !metric->labels[1]);
    g_autoptr(GString) labels = g_string_new(NULL);
    append_label(labels, "receiver", out->receiver);
    append_label(labels, metric->labels[0], first);
    append_label(labels, metric->labels[1], second);
    g_string_append_printf(lines_of(out, metric), "spectrumd_%s%s%s %.15g\n", name, labels->str,
                           labels->len ? "}" : "", value);
}

void prometheus_add(struct prometheus *out, const char *name, double value)
{
    prometheus_add_labelled(out, name, value, NULL, NULL);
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
