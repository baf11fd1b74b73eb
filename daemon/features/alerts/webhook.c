#include "features/alerts/webhook.h"

#include <curl/curl.h>
#include <math.h>

enum {
    MAX_WEBHOOKS = 8,
    MAX_URL_BYTES = 4096,
    TIMEOUT_S = 10,
    MAX_RETRY_AFTER_S = 3600,
    ALERTS_PER_MINUTE = 30,
};

/* ---- The setting ---- */

static bool is_usable(const char *url)
{
    CURLU *parsed = curl_url();
    bool ok = strlen(url) <= MAX_URL_BYTES && g_utf8_validate(url, -1, NULL) &&
              g_regex_match_simple("^https?://[^/]", url, G_REGEX_CASELESS, 0) &&
              curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK;
    curl_url_cleanup(parsed);
    return ok;
}

/* An address may itself hold commas. */
static cJSON *split(const char *text)
{
    g_auto(GStrv) parts =
        g_regex_split_simple("[,;\\s]+(?=https?://)", text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
    return cJSON_CreateStringArray((const char *const *)parts, (int)g_strv_length(parts));
}

cJSON *webhooks_read(const cJSON *given, const char *name, struct error *err)
{
    g_autoptr(cJSON) items =
        cJSON_IsString(given) ? split(given->valuestring) : cJSON_Duplicate(given, true);
    if (!cJSON_IsArray(items) || cJSON_GetArraySize(items) > MAX_WEBHOOKS) {
        error_set(err, ERROR_INVALID, "%s: must be a list of at most %d addresses", name,
                  MAX_WEBHOOKS);
        return NULL;
    }
    g_autoptr(cJSON) list = cJSON_CreateArray();
    for (const cJSON *item = items->child; item; item = item->next) {
        g_autofree char *url = g_strstrip(g_strdup(cJSON_IsString(item) ? item->valuestring : ""));
        if (!is_usable(url)) {
            error_set(
                err, ERROR_INVALID,
                "%s: address %d must begin with http:// or https:// and a host, and have %%20 "
                "for a space",
                name, cJSON_GetArraySize(list) + 1);
            return NULL;
        }
        cJSON_AddItemToArray(list, cJSON_CreateString(url));
    }
    return g_steal_pointer(&list);
}

/* ---- Sending ---- */

struct webhook {
    CURL *curl;
    struct curl_slist *headers;
};

/* The status is all that counts, so the first byte of a body ends the transfer. */
/* NOLINTNEXTLINE(readability-non-const-parameter) */
static size_t refuse_body(char *bytes G_GNUC_UNUSED, size_t size G_GNUC_UNUSED,
                          size_t count G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
    return 0;
}

static enum delivery judge(CURL *curl, CURLcode result, double *pause_s, struct error *err)
{
    long status = 0;
    curl_off_t retry_after_s = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after_s);
    if (status / 100 == 2)
        return DELIVERY_DONE;
    *pause_s = fmin((double)retry_after_s, MAX_RETRY_AFTER_S);
    if (status < 200)
        error_set(err, ERROR_DEVICE, "%s", curl_easy_strerror(result));
    else
        error_set(err, ERROR_DEVICE, "the server answered %ld%s", status,
                  status / 100 == 3 ? ", and redirects are not followed" : "");
    /* These are about the body, so the next alert may pass. */
    return status == 400 || status == 413 || status == 422 ? DELIVERY_REFUSED : DELIVERY_FAILED;
}

static enum delivery post(struct destination *destination, const cJSON *alert, double *pause_s,
                          struct error *err)
{
    const struct webhook *webhook = destination->context;
    g_autofree char *body = cJSON_PrintUnformatted(alert);
    curl_easy_setopt(webhook->curl, CURLOPT_POSTFIELDS, body);
    return judge(webhook->curl, curl_easy_perform(webhook->curl), pause_s, err);
}

static int is_stopping(void *worker, curl_off_t a G_GNUC_UNUSED, curl_off_t b G_GNUC_UNUSED,
                       curl_off_t c G_GNUC_UNUSED, curl_off_t d G_GNUC_UNUSED)
{
    return worker_is_stopping(worker);
}

/* libcurl follows no redirect unless it is told to, so the scheme stays the one that was checked.
 */
bool webhook_init(struct destination *destination, const char *url, struct error *err)
{
    CURL *curl = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? curl_easy_init() : NULL;
    if (!curl)
        return error_set(err, ERROR_SYSTEM, "cannot start libcurl");
    struct webhook *webhook = g_new(struct webhook, 1);
    *webhook = (struct webhook){curl, curl_slist_append(NULL, "Content-Type: application/json")};
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, ""); /* not one from the environment */
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, webhook->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "spectrumd/" SPECTRUMD_VERSION);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, refuse_body);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_stopping);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &destination->worker);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    destination->limit = ALERTS_PER_MINUTE;
    destination->period_s = 60;
    destination->send = post;
    destination->context = webhook;
    return true;
}

void webhook_clear(struct destination *destination)
{
    struct webhook *webhook = destination->context;
    curl_easy_cleanup(webhook->curl);
    curl_slist_free_all(webhook->headers);
    g_free(webhook);
    curl_global_cleanup();
}
