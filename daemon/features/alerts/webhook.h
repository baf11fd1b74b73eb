/* POSTs alerts. An address may hold a secret, so no error or log line quotes it. */
#pragma once

#include "features/alerts/destination.h"

/* For the setting: an array of addresses. Any thread. */
cJSON *webhooks_read(const cJSON *given, const char *name, struct error *err);

/* Fills in how the destination sends, and copies the address. Loop thread. */
bool webhook_init(struct destination *destination, const char *url, struct error *err);
/* Once its thread has ended. */
void webhook_clear(struct destination *destination);
