/* Serves the page from the files compiled into the program. */
#include <string.h>

#include "app/routes.h"

extern const struct embedded_file page_files[];

static const char security_policy[] =
    "default-src 'self'; img-src 'self' data: blob:; media-src 'self' blob:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'self'";

static const char *content_type_of(const char *name)
{
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".svg", "image/svg+xml"},
        {".png", "image/png"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (g_str_has_suffix(name, types[i][0]))
            return types[i][1];
    return "text/plain; charset=utf-8";
}

bool route_page(const struct request_context *ctx, struct error *err)
{
    struct http_request *request = ctx->request;
    const char *name = strcmp(request->path, "/") == 0 ? "index.html" : request->path + 1;
    const struct embedded_file *file = page_files;
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    if (!file->name)
        return error_set(err, ERROR_NOT_FOUND, "there is nothing at %s", request->path);

    GBytes *body = g_bytes_new_static(file->bytes, file->size);
    g_autofree char *tag = g_strdup_printf("\"%zx-%x\"", file->size, g_bytes_hash(body));
    const char *const headers[] = {"ETag",
                                   tag,
                                   "Cache-Control",
                                   "no-cache",
                                   "Content-Security-Policy",
                                   security_policy,
                                   "X-Content-Type-Options",
                                   "nosniff",
                                   NULL};
    if (request->if_none_match && strstr(request->if_none_match, tag)) {
        g_bytes_unref(body);
        http_respond(request, &(struct http_reply){.status = 304, .headers = headers});
    } else {
        http_respond(request, &(struct http_reply){200, content_type_of(name), body, headers});
    }
    return true;
}
