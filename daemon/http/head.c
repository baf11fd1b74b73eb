#include "http/head.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

enum {
    TLS_HANDSHAKE_RECORD = 0x16
};

static const char bad_line[] = "the request does not begin with METHOD PATH HTTP/1.1";

static struct head_verdict refuse(int status, const char *code, const char *message)
{
    return (struct head_verdict){.refusal = {status, code, message}};
}

static size_t find_end(const char *bytes, size_t size)
{
    for (size_t i = 1; i < size; i++) {
        if (bytes[i] != '\n')
            continue;
        if (bytes[i - 1] == '\n' || (i > 1 && bytes[i - 1] == '\r' && bytes[i - 2] == '\n'))
            return i + 1;
    }
    return 0;
}

static size_t count_of(const char *text, const char *characters)
{
    size_t count = 0;
    for (text = strpbrk(text, characters); text; text = strpbrk(text + 1, characters))
        count++;
    return count;
}

static bool is_sound_target(const char *target)
{
    g_autofree char *decoded = g_uri_unescape_string(target, "\r\n");
    return target[0] == '/' && decoded && g_utf8_validate(decoded, -1, NULL);
}

static struct head_verdict screen_whole(const char *bytes, size_t size)
{
    static const char *const methods[] = {"GET",   "HEAD",   "POST",    "PUT",
                                          "PATCH", "DELETE", "OPTIONS", NULL};
    if (memchr(bytes, '\0', size))
        return refuse(400, "invalid", "the request's headers hold a NUL byte");
    g_autofree char *head = g_strndup(bytes, size);
    g_autofree char *line = g_strndup(head, strcspn(head, "\r\n"));
    g_auto(GStrv) words = g_strsplit(line, " ", 4);
    if (g_strv_length(words) != 3 || !g_str_has_prefix(words[2], "HTTP/"))
        return refuse(400, "invalid", bad_line);
    if (strcmp(words[2], "HTTP/1.1") != 0 && strcmp(words[2], "HTTP/1.0") != 0)
        return refuse(505, "http_version", "this server speaks HTTP/1.1 and HTTP/1.0");
    if (!g_strv_contains(methods, words[0]))
        return refuse(405, "method_not_allowed", "no route takes this method");
    if (!is_sound_target(words[1]))
        return refuse(400, "invalid", "the URL must be a path and query in percent-encoded UTF-8");
    size_t headers = count_of(head, "\n") - 2;
    if (headers + count_of(words[1], "?&;") > HEAD_MAX_FIELDS)
        return refuse(431, "too_large", "the request has more than 80 headers and parameters");
    return (struct head_verdict){.size = size};
}

struct head_verdict head_screen(const char *bytes, size_t size)
{
    if (size > 0 && bytes[0] == TLS_HANDSHAKE_RECORD)
        return refuse(400, "invalid", "this port speaks plain HTTP, without TLS");
    if (size > 0 && !g_ascii_isalpha(bytes[0]))
        return refuse(400, "invalid", bad_line);
    size_t end = find_end(bytes, MIN(size, HEAD_MAX_BYTES));
    if (end > 0)
        return screen_whole(bytes, end);
    if (size < HEAD_MAX_BYTES)
        return (struct head_verdict){0};
    if (!memchr(bytes, '\n', HEAD_MAX_BYTES))
        return refuse(414, "too_large", "the URL is longer than 32768 bytes");
    return refuse(431, "too_large", "the request's headers are longer than 32768 bytes");
}
