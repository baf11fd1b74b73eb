#include "settings/origin.h"

#include <glib.h>
#include <string.h>

struct keyword {
    const char *text; /* one that ends in a colon has more after it */
    const char *key;
    const char *public_name; /* NULL if the source itself may be shown */
};

static const struct keyword *find_keyword(const char *source)
{
    static const struct keyword keywords[] = {
        {"demo", "demo", NULL},       {"-", "stdin", NULL},
        {"archive", "radio", NULL},   {"rtlsdr", "radio", NULL},
        {"rtlsdr:", "radio", NULL},   {"rtl_tcp:", "radio", "rtl_tcp"},
        {"soapy:", "radio", "soapy"}, {ORIGIN_REMOTE_PREFIX, "mqtt", "mqtt"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++) {
        const char *text = keywords[i].text;
        size_t compared_bytes = strlen(text) + !g_str_has_suffix(text, ":");
        if (g_ascii_strncasecmp(source, text, compared_bytes) == 0)
            return &keywords[i];
    }
    return NULL;
}

bool origin_is_file(const char *source)
{
    return !find_keyword(source);
}

bool origin_is_radio(const char *source)
{
    const struct keyword *keyword = find_keyword(source);
    return keyword && g_str_equal(keyword->key, "radio");
}

bool origin_is_remote(const char *source)
{
    return g_str_has_prefix(source, ORIGIN_REMOTE_PREFIX);
}

bool origin_has_samples(const char *source)
{
    return !origin_is_remote(source) && !g_str_equal(source, "archive");
}

char *origin_normal_source(const char *source)
{
    const struct keyword *keyword = find_keyword(source);
    if (!keyword)
        return g_strdup(source);
    return g_strconcat(keyword->text, source + strlen(keyword->text), NULL);
}

const char *origin_public_source(const char *source)
{
    const struct keyword *keyword = find_keyword(source);
    if (!keyword)
        return "file";
    return keyword->public_name ? keyword->public_name : source;
}

char *origin_key(const char *source)
{
    const struct keyword *keyword = find_keyword(source);
    if (keyword)
        return g_strdup(keyword->key);

    /* A file's name need not be UTF-8, but a JSON key must be. */
    g_autofree char *path = g_canonicalize_filename(source, NULL);
    g_autofree char *escaped = g_uri_escape_string(path, "/ ", true);
    return g_strconcat("file:", escaped, NULL);
}
