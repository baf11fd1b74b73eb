/* The setting that says which events are captured or announced. Any thread. */
#pragma once

#include "base/json.h"

/* The list in its normal form, owned by the caller. An error starts with `name`. */
cJSON *rules_read(const cJSON *given, const char *name, struct error *err);
/* Refuses, in such a list, a rule that can never fire. */
bool rules_check(const cJSON *rules, const char *name, struct error *err);

/* A field of a rule. Null counts as absent, and an absent number is NAN. */
const cJSON *rule_member(const cJSON *object, const char *key);
double rule_number(const cJSON *object, const char *key);
