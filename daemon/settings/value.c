#include "settings/value.h"

#include <math.h>
#include <string.h>

#include "base/ip_address.h"
#include "base/quantity.h"
#include "settings/origin.h"
#include "settings/sweep_span.h"

enum {
    TEXT_MAX_BYTES = 4096,
    TEXT_LIST_MAX_ITEMS = 1000,
};

static char *describe_range(const struct setting *setting)
{
    if (setting->type == SETTING_HZ)
        return g_strdup_printf("%s to %s", quantity_format(setting->min, setting->unit).text,
                               quantity_format(setting->max, setting->unit).text);
    return g_strdup_printf("%s%.10g to %.10g",
                           setting->type == SETTING_GAIN ? "auto, agc, or " : "", setting->min,
                           setting->max);
}

char *value_describe(const struct setting *setting)
{
    if (setting->choices)
        return g_strjoinv(", ", (char **)setting->choices);
    if (setting->type == SETTING_SWITCH)
        return g_strdup("true, false");
    if (setting->type == SETTING_AUTO_SWITCH)
        return g_strdup("auto, true, false");
    return setting->min < setting->max ? describe_range(setting) : g_strdup("");
}

static cJSON *refuse(const cJSON *given, const char *expected, struct error *err)
{
    g_autofree char *text = cJSON_PrintUnformatted(given);
    error_set(err, ERROR_INVALID, "%.80s is not %s", text, expected);
    return NULL;
}

static cJSON *refuse_choice(const struct setting *setting, const cJSON *given, struct error *err)
{
    g_autofree char *choices = value_describe(setting);
    g_autofree char *expected = g_strconcat("one of ", choices, NULL);
    return refuse(given, expected, err);
}

/* A string, boolean or number as lower-case text, with hyphens between its words. */
static char *word_of(const cJSON *given)
{
    if (!cJSON_IsString(given))
        return cJSON_PrintUnformatted(given);
    return g_strdelimit(g_strstrip(g_ascii_strdown(given->valuestring, -1)), "_ ", '-');
}

static bool means_on(const char *word)
{
    return g_strv_contains((const char *[]){"true", "on", "yes", "1", NULL}, word);
}

static bool means_off(const char *word)
{
    return g_strv_contains((const char *[]){"false", "off", "no", "0", NULL}, word);
}

static cJSON *read_switch(const struct setting *setting, const cJSON *given, struct error *err)
{
    g_autofree char *word = word_of(given);
    if (means_on(word) || means_off(word))
        return cJSON_CreateBool(means_on(word));
    if (setting->type == SETTING_AUTO_SWITCH && g_str_equal(word, "auto"))
        return cJSON_CreateString(word);
    return refuse_choice(setting, given, err);
}

static cJSON *read_choice(const struct setting *setting, const cJSON *given, struct error *err)
{
    g_autofree char *word = word_of(given);
    if (g_strv_contains(setting->choices, word))
        return cJSON_CreateString(word);
    return refuse_choice(setting, given, err);
}

/* The numbers are librtlsdr's. Plain "on" is Q, the branch that HF dongles have wired. */
static cJSON *read_branch(const struct setting *setting, const cJSON *given, struct error *err)
{
    g_autofree char *word = word_of(given);
    if (g_str_equal(word, "1"))
        return cJSON_CreateString("i");
    if (g_str_equal(word, "2") || means_on(word))
        return cJSON_CreateString("q");
    return means_off(word) ? cJSON_CreateString("off") : read_choice(setting, given, err);
}

static bool parse_count(const char *text, double *count, struct error *err)
{
    if (g_regex_match_simple("^\\s*[0-9.]+\\s*[km]i?\\s*$", text, G_REGEX_CASELESS | G_REGEX_RAW,
                             0))
        return error_set(err, ERROR_INVALID,
                         "\"%s\" is ambiguous: k may be 1000 or 1024; write the number out", text);
    if (g_regex_match_simple("^\\s*[1-9][0-9]{0,2}\\.[0-9]{3}\\s*$", text, G_REGEX_RAW, 0))
        return error_set(err, ERROR_INVALID,
                         "\"%s\" is ambiguous: the point may mark decimals or thousands; leave it "
                         "out",
                         text);
    return quantity_parse_number(text, NULL, count, err);
}

static bool parse_number(const struct setting *setting, const char *text, double *number,
                         struct error *err)
{
    if (setting->type == SETTING_HZ)
        return quantity_parse_hz(text, number, err);
    if (setting->type == SETTING_SECONDS)
        return quantity_parse_seconds(text, number, err);
    if (setting->type == SETTING_COUNT)
        return parse_count(text, number, err);
    if (setting->type != SETTING_FRACTION || !strchr(text, '%'))
        return quantity_parse_number(text, setting->unit, number, err);
    if (!quantity_parse_number(text, "%", number, err))
        return false;
    *number /= 100;
    return true;
}

static cJSON *read_number(const struct setting *setting, const cJSON *given, struct error *err)
{
    if (!cJSON_IsNumber(given) && !cJSON_IsString(given))
        return refuse(given, "a number", err);
    double number = given->valuedouble;
    if (cJSON_IsString(given) && !parse_number(setting, given->valuestring, &number, err))
        return NULL;
    if (number < setting->min || number > setting->max) {
        g_autofree char *range = describe_range(setting);
        g_autofree char *expected = g_strconcat("in the range ", range, NULL);
        return refuse(given, expected, err);
    }
    if (setting->type == SETTING_COUNT && number != floor(number))
        return refuse(given, "a whole number", err);
    return cJSON_CreateNumber(number);
}

static cJSON *read_gain(const struct setting *setting, const cJSON *given, struct error *err)
{
    g_autofree char *word = word_of(given);
    if (g_str_equal(word, "auto") || g_str_equal(word, "agc"))
        return cJSON_CreateString(word);
    if (g_ascii_isalpha(word[0]))
        return refuse(given, "auto, agc or a number", err);
    return read_number(setting, given, err);
}

/* The shell leaves the tilde of --state-dir=~/x alone, and a config file has no shell. */
static char *normal_path(const char *text)
{
    if (g_str_has_prefix(text, "~/"))
        return g_build_filename(g_get_home_dir(), text + 2, NULL);
    return g_strdup(text);
}

static char *normal_source(const char *text)
{
    return origin_is_file(text) ? normal_path(text) : origin_normal_source(text);
}

static bool is_address(GSocketFamily family, const char *text)
{
    g_autoptr(GInetAddress) address =
        strchr(text, '%') ? NULL : g_inet_address_new_from_string(text);
    return address && g_inet_address_get_family(address) == family;
}

/* The last label needs a letter, or a mistyped IPv4 address would pass as a name. */
static bool is_name_or_ipv4(const char *host)
{
    return is_address(G_SOCKET_FAMILY_IPV4, host) ||
           g_regex_match_simple("^([a-z0-9_-]+\\.)*[0-9_-]*[a-z][a-z0-9_-]*\\.?$", host, 0, 0);
}

static bool is_bracketed_ipv6(const char *host)
{
    if (host[0] != '[' || !g_str_has_suffix(host, "]"))
        return false;
    g_autofree char *address = g_strndup(host + 1, strcspn(host + 1, "%]"));
    return is_address(G_SOCKET_FAMILY_IPV6, address);
}

static char *normal_listen(const char *text)
{
    const char *colon = strrchr(text, ':');
    if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 0, G_MAXUINT16, NULL, NULL))
        return NULL;
    g_autofree char *host = g_ascii_strdown(text, colon - text);
    bool is_valid = !*host || is_name_or_ipv4(host) || is_bracketed_ipv6(host);
    return is_valid ? g_strconcat(host, colon, NULL) : NULL;
}

/* With brackets around an IPv6 address. */
static char *host_of(GUri *uri)
{
    const char *host = uri ? g_uri_get_host(uri) : NULL;
    if (!host || g_uri_get_userinfo(uri))
        return NULL;
    if (is_address(G_SOCKET_FAMILY_IPV6, host))
        return g_strdup_printf("[%s]", host);
    g_autofree char *name = g_hostname_to_ascii(host);
    return name && is_name_or_ipv4(name) ? g_steal_pointer(&name) : NULL;
}

static char *normal_host(const char *text)
{
    g_autofree char *url = g_strconcat(strstr(text, "://") ? "" : "http://", text, NULL);
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    return host_of(uri);
}

/* As browsers send it: with a port only if that is not the scheme's own. */
static char *normal_origin(const char *text)
{
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_NONE, NULL);
    g_autofree char *host = host_of(uri);
    if (!host)
        return NULL;
    const char *scheme = g_uri_get_scheme(uri);
    int port = g_uri_get_port(uri);
    if (port < 0 || (port == 80 && g_str_equal(scheme, "http")) ||
        (port == 443 && g_str_equal(scheme, "https")))
        return g_strdup_printf("%s://%s", scheme, host);
    return g_strdup_printf("%s://%s:%d", scheme, host, port);
}

static char *normal_network(const char *text)
{
    g_autoptr(GInetAddressMask) network = ip_network_parse(text);
    return network ? g_ascii_strdown(text, -1) : NULL;
}

static cJSON *read_text(const struct setting *setting, const cJSON *given, struct error *err)
{
    static const struct {
        char *(*normalise)(const char *text);
        const char *expected;
        bool is_path; /* and so may be in any encoding */
    } kinds[] = {
        [SETTING_TEXT] = {g_strdup, "a name", false},
        [SETTING_PATH] = {normal_path, "a path", true},
        [SETTING_SOURCE] = {normal_source, "a source such as rtlsdr, demo or a file's path", true},
        [SETTING_LISTEN] = {normal_listen, "an address and port such as 127.0.0.1:8750", false},
        [SETTING_HOSTS] = {normal_host, "a host name such as sdr.example.org", false},
        [SETTING_ORIGINS] = {normal_origin, "an origin such as https://example.org", false},
        [SETTING_NETWORKS] = {normal_network, "an IP address, or a network such as 10.0.0.0/8",
                              false},
    };
    g_autofree char *text = g_strdup(cJSON_IsString(given) ? given->valuestring : "");
    g_strstrip(text);
    bool is_usable = *text && strlen(text) <= TEXT_MAX_BYTES &&
                     (kinds[setting->type].is_path || g_utf8_validate(text, -1, NULL));
    g_autofree char *normal = is_usable ? kinds[setting->type].normalise(text) : NULL;
    return normal ? cJSON_CreateString(normal) : refuse(given, kinds[setting->type].expected, err);
}

cJSON *value_split(const cJSON *given)
{
    if (!cJSON_IsString(given))
        return cJSON_Duplicate(given, true);
    cJSON *list = cJSON_CreateArray();
    g_auto(GStrv) items = g_strsplit_set(given->valuestring, ",; ", TEXT_LIST_MAX_ITEMS * 4);
    for (char **item = items; *item; item++)
        if (**item)
            cJSON_AddItemToArray(list, cJSON_CreateString(*item));
    return list;
}

static cJSON *read_text_list(const struct setting *setting, const cJSON *given, struct error *err)
{
    g_autoptr(cJSON) items = value_split(given);
    if (!cJSON_IsArray(items) || cJSON_GetArraySize(items) > TEXT_LIST_MAX_ITEMS)
        return refuse(given, "a list of at most 1000 texts", err);

    g_autoptr(cJSON) list = cJSON_CreateArray();
    for (const cJSON *item = items->child; item; item = item->next)
        if (!cJSON_AddItemToArray(list, read_text(setting, item, err)))
            return NULL;
    return g_steal_pointer(&list);
}

static cJSON *read_sweep(const cJSON *given, struct error *err)
{
    g_autofree char *word = word_of(given);
    if (means_off(word) || g_str_equal(word, "none"))
        return cJSON_CreateFalse();
    struct sweep_span span;
    return sweep_span_read(given, &span, err) ? sweep_span_to_json(&span) : NULL;
}

static cJSON *read_unnamed(const struct setting *setting, const cJSON *given, struct error *err)
{
    switch (setting->type) {
    case SETTING_HZ:
    case SETTING_SECONDS:
    case SETTING_NUMBER:
    case SETTING_FRACTION:
    case SETTING_COUNT:
        return read_number(setting, given, err);
    case SETTING_GAIN:
        return read_gain(setting, given, err);
    case SETTING_SWITCH:
    case SETTING_AUTO_SWITCH:
        return read_switch(setting, given, err);
    case SETTING_BRANCH:
        return read_branch(setting, given, err);
    case SETTING_CHOICE:
        return read_choice(setting, given, err);
    case SETTING_SWEEP:
        return read_sweep(given, err);
    default:
        return setting_is_text_list(setting) ? read_text_list(setting, given, err)
                                             : read_text(setting, given, err);
    }
}

cJSON *value_read(const struct setting *setting, const cJSON *given, const char *name,
                  struct error *err)
{
    if (setting->type == SETTING_LIST)
        return setting->read_list(given, name, err);
    cJSON *value = read_unnamed(setting, given, err);
    if (!value)
        error_set(err, ERROR_INVALID, "%s: %s", name, err->text);
    return value;
}
