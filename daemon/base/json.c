#include "base/json.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#include "base/quantity.h"

enum {
    MAX_DEPTH = 32,
};

/* A pass over the tokens, for the faults that cJSON lets through or cannot name. */
struct scan {
    const char *text; /* NUL-terminated */
    const char *at;
    const char *last_token;
    int depth;
    GTree *keys[MAX_DEPTH + 1]; /* of each open object; made at its first key */
};

static bool fail_at(const char *text, const char *at, const char *fault, struct error *err)
{
    int line = 1;
    const char *line_start = text;
    for (const char *c = text; c < at; c++) {
        if (*c == '\n') {
            line++;
            line_start = c + 1;
        }
    }
    long column = g_utf8_strlen(line_start, at - line_start) + 1;
    return error_set(err, ERROR_INVALID, "invalid JSON at line %d, column %ld: %s", line, column,
                     fault);
}

static const char *skip_space(const char *at)
{
    return at + strspn(at, " \t\r\n");
}

static int compare_keys(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

static bool note_key(struct scan *scan, const char *start, struct error *err)
{
    /* Decoded, since escapes give one key many spellings. */
    cJSON *decoded = cJSON_ParseWithLength(start, (size_t)(scan->at - start));
    if (!decoded)
        return fail_at(scan->text, start, "a key has a bad escape", err);
    g_autofree char *key = g_strdup(decoded->valuestring);
    cJSON_Delete(decoded);

    GTree **keys = &scan->keys[scan->depth];
    if (!*keys)
        *keys = g_tree_new_full(compare_keys, NULL, g_free, NULL);
    if (g_tree_lookup_extended(*keys, key, NULL, NULL)) {
        g_autofree char *fault = g_strdup_printf("the key \"%.60s\" appears twice", key);
        return fail_at(scan->text, start, fault, err);
    }
    g_tree_insert(*keys, g_steal_pointer(&key), NULL);
    return true;
}

static bool is_valid_escape(const char *after_backslash)
{
    if (*after_backslash != 'u')
        return *after_backslash && strchr("\"\\/bfnrt", *after_backslash);
    for (int i = 1; i <= 4; i++)
        if (!g_ascii_isxdigit(after_backslash[i]))
            return false;
    return strncmp(after_backslash, "u0000", 5) != 0;
}

static bool scan_string(struct scan *scan, struct error *err)
{
    const char *start = scan->at++;
    for (; *scan->at != '"'; scan->at++) {
        if (*scan->at == '\0' || *scan->at == '\n' || *scan->at == '\r')
            return fail_at(scan->text, start, "a string lacks its closing quote", err);
        if ((unsigned char)*scan->at < ' ')
            return fail_at(scan->text, scan->at, "a string holds a control character", err);
        if (*scan->at == '\\' && !is_valid_escape(++scan->at))
            return fail_at(scan->text, scan->at - 1, "a string has a bad or NUL escape", err);
    }
    scan->at++;
    return *skip_space(scan->at) != ':' || note_key(scan, start, err);
}

static bool scan_number(struct scan *scan, struct error *err)
{
    const char *start = scan->at;
    const char *digits = start + (*start == '-');
    if (digits[0] == '0' && g_ascii_isdigit(digits[1]))
        return fail_at(scan->text, start, "a number has a leading zero", err);

    size_t length = strspn(start, "0123456789+-.eE");
    g_autofree char *number = g_strndup(start, length);
    if (!isfinite(g_ascii_strtod(number, NULL)))
        return fail_at(scan->text, start, "a number is too large", err);
    scan->at += length;
    if (g_ascii_isalpha(scan->at[strspn(scan->at, " ")]))
        return fail_at(scan->text, start, "a number with a unit needs quotes, as in \"100M\"", err);
    return true;
}

static bool scan_word(struct scan *scan, struct error *err)
{
    const char *start = scan->at;
    while (g_ascii_isalpha(*scan->at))
        scan->at++;
    g_autofree char *word = g_strndup(start, (size_t)(scan->at - start));
    if (g_strv_contains((const char *[]){"true", "false", "null", NULL}, word))
        return true;
    g_autofree char *fault =
        g_strdup_printf("%.30s is neither a number, true, false, null nor text in quotes", word);
    return fail_at(scan->text, start, fault, err);
}

static bool scan_punctuation(struct scan *scan, struct error *err)
{
    const char *at = scan->at++;
    if (*at == '{' || *at == '[') {
        if (scan->depth == MAX_DEPTH)
            return fail_at(scan->text, at, "nested deeper than 32 levels", err);
        scan->depth++;
    } else if ((*at == '}' || *at == ']') && scan->depth > 0) {
        if (*scan->last_token == ',')
            return fail_at(scan->text, scan->last_token, "a comma follows the last item", err);
        g_clear_pointer(&scan->keys[scan->depth], g_tree_destroy);
        scan->depth--;
    } else if (*at == '/' || *at == '#') {
        return fail_at(scan->text, at, "JSON has no comments", err);
    } else if ((unsigned char)*at >= 0x80 && !g_unichar_isgraph(g_utf8_get_char(at))) {
        return fail_at(scan->text, at, "a non-breaking space or other invisible character", err);
    } else if (*at == '\'' || *at == '`' || (unsigned char)*at >= 0x80) {
        return fail_at(scan->text, at, "text needs plain double quotes (\") around it", err);
    } else if ((unsigned char)*at < ' ') {
        return fail_at(scan->text, at, "a control character", err);
    }
    return true;
}

static bool scan_token(struct scan *scan, struct error *err)
{
    if (*scan->at == '"')
        return scan_string(scan, err);
    if (*scan->at == '-' || g_ascii_isdigit(*scan->at))
        return scan_number(scan, err);
    return g_ascii_isalpha(*scan->at) ? scan_word(scan, err) : scan_punctuation(scan, err);
}

static bool check_tokens(const char *text, struct error *err)
{
    struct scan scan = {.text = text, .at = skip_space(text), .last_token = ""};
    bool ok = *scan.at || fail_at(text, scan.at, "it is empty", err);
    while (ok && *scan.at) {
        const char *token = scan.at;
        ok = scan_token(&scan, err);
        scan.last_token = token;
        scan.at = skip_space(scan.at);
    }
    if (ok && scan.depth > 0)
        ok = fail_at(text, scan.at, "it ends before a closing } or ]", err);
    for (int depth = 0; depth <= MAX_DEPTH; depth++)
        g_clear_pointer(&scan.keys[depth], g_tree_destroy);
    return ok;
}

static cJSON *parse_checked(const char *text, struct error *err)
{
    const char *end = text;
    cJSON *root = cJSON_ParseWithOpts(text, &end, false);
    if (!root) {
        fail_at(text, end, "a comma, colon, quote or value is missing or out of place", err);
        return NULL;
    }
    end = skip_space(end);
    if (*end) {
        fail_at(text, end, "text follows the end", err);
        g_clear_pointer(&root, cJSON_Delete);
    }
    return root;
}

cJSON *json_parse(const char *text, size_t bytes, struct error *err)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (bytes == 0)
        text = "";
    if (bytes >= 3 && memcmp(text, byte_order_mark, 3) == 0) {
        text += 3;
        bytes -= 3;
    }
    const char *bad;
    if (!g_utf8_validate_len(text, bytes, &bad)) {
        fail_at(text, bad, "the text is not UTF-8", err);
        return NULL;
    }
    g_autofree char *terminated = g_strndup(text, bytes);
    return check_tokens(terminated, err) ? parse_checked(terminated, err) : NULL;
}

static const char *name_of(const cJSON *item)
{
    return item && item->string ? item->string : "value";
}

bool json_read_hz(const cJSON *item, double *hz, struct error *err)
{
    if (cJSON_IsNumber(item)) {
        *hz = item->valuedouble;
        return true;
    }
    if (!cJSON_IsString(item))
        return error_set(err, ERROR_INVALID, "%s: must be a number, or text such as \"433.92M\"",
                         name_of(item));
    return quantity_parse_hz(item->valuestring, hz, err) ||
           error_set(err, err->code, "%s: %s", name_of(item), err->text);
}

bool json_read_choice(const cJSON *item, const char *const *names, int *index, struct error *err)
{
    for (int i = 0; cJSON_IsString(item) && names[i]; i++) {
        if (g_ascii_strcasecmp(item->valuestring, names[i]) == 0) {
            *index = i;
            return true;
        }
    }
    g_autofree char *choices = g_strjoinv(", ", (char **)names);
    return error_set(err, ERROR_INVALID, "%s: must be one of %s", name_of(item), choices);
}
