#include "settings/rules.h"

cJSON *rules_read(const cJSON *given, const char *name, struct error *err)
{
    if (cJSON_IsArray(given) && !given->child)
        return cJSON_CreateArray();
    error_set(err, ERROR_INVALID, "%s: rules are not supported", name);
    return NULL;
}
