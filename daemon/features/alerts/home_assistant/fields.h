/* What a decoded field is to Home Assistant, going by rtl_433's names. Any thread. */
#pragma once

#include <cJSON.h>
#include <stdbool.h>

/* Any of the texts may be NULL. */
struct field_kind {
    const char *device_class, *unit, *state_class;
    bool is_binary;
    const char *label; /* where the field's own name would mislead */
    int unit_length;   /* of the end of that name which only gives the unit */
};

/* Returns false for a field that is not known to be a reading, and so may be a message or an
 * identity. */
bool field_kind_of(const cJSON *field, struct field_kind *kind);
/* Whether it is about the protocol or the sender, and never worth an entity. */
bool field_is_metadata(const char *name);
/* Of a binary one. */
bool field_is_on(const cJSON *field);
/* "Wind avg" for wind_avg_km_h. The caller frees the result. */
char *field_label(const char *name, const struct field_kind *kind);
