/* Each setting is one row. Its key in the config file and the API, its flag, its checks, its JSON
 * schema, its line in --help and in the reference all follow from that. Immutable; any thread. */
#pragma once

#include <stddef.h>

#include "base/json.h"

enum setting_scope {
    SCOPE_DAEMON,
    SCOPE_RECEIVER,
};

/* Each comment gives the field's C type. */
enum setting_type {
    SETTING_TEXT,        /* const char * */
    SETTING_PATH,        /* const char * */
    SETTING_SOURCE,      /* const char * */
    SETTING_LISTEN,      /* const char * */
    SETTING_HZ,          /* double */
    SETTING_SECONDS,     /* double */
    SETTING_NUMBER,      /* double */
    SETTING_FRACTION,    /* double; also read as a percentage */
    SETTING_GAIN,        /* double; NAN for "auto", GAIN_AGC for "agc" */
    SETTING_COUNT,       /* uint32_t */
    SETTING_SWITCH,      /* bool */
    SETTING_AUTO_SWITCH, /* enum switch_setting */
    SETTING_BRANCH,      /* int: a choice of "off", "i" or "q" that also acts as a switch */
    SETTING_CHOICE,      /* an enum */
    SETTING_HOSTS,       /* struct string_list */
    SETTING_ORIGINS,     /* struct string_list */
    SETTING_NETWORKS,    /* struct string_list */
    SETTING_LIST,        /* const cJSON *: an array, as `read_list` gives it */
    SETTING_SWEEP,       /* struct sweep_span */
};

/* What may change a setting while the daemon runs. */
enum setting_change {
    SETTING_BY_RELOAD,
    SETTING_BY_API, /* or a reload */
    SETTING_BY_RESTART,
};

/* When a change of a field of struct receiver_settings begins a new generation of frames, which
 * ends integrations. The settings of features never do. */
enum setting_effect {
    AFFECTS_FRAMES,
    AFFECTS_TUNED_FRAMES, /* not during a sweep */
    AFFECTS_SWEPT_FRAMES,
    AFFECTS_NO_FRAMES,
};

struct setting {
    const char *key;
    size_t offset; /* of its field */
    enum setting_scope scope;
    enum setting_type type;
    const char *initial;     /* the default, as JSON; NULL where it has no fixed one */
    const char *unset_means; /* what applies then, in words; the field is NULL or NAN */
    const char *help;
    double min, max;
    const char *unit;
    const char *const *choices;
    /* Gives a list in its normal form, owned by the caller. An error starts with `name`. */
    cJSON *(*read_list)(const cJSON *given, const char *name, struct error *err);
    /* May be NULL. Refuses in a patch a list that a file of an earlier release may still hold. */
    bool (*check_patch)(const cJSON *list, const char *name, struct error *err);
    enum setting_change change;
    enum setting_effect effect;
    bool is_private;      /* guests do not see it */
    bool finds_receivers; /* while it has a value, receivers are added as they are found */

    /* setting_table_create fills in what a row leaves out of these. */
    const char *flag;       /* without the dashes: by default the key, and none for a list */
    const char *value_name; /* for --help: by default from the type; NULL for a switch */
    const struct setting_group *group;
};

/* Begin a row whose key is the name of its field in `struct type`. */
#define DAEMON_SETTING(type, field) #field, offsetof(struct type, field), SCOPE_DAEMON
#define RECEIVER_SETTING(type, field) #field, offsetof(struct type, field), SCOPE_RECEIVER

/* The rows of one feature. Their values, of both scopes, share one struct: see settings_of. */
struct setting_group {
    const char *title;          /* a heading in the reference */
    const struct setting *rows; /* ended by a NULL key */
    size_t value_bytes;         /* 0 for the groups of settings.h */
};

/* The rows of settings.h and of the NULL-terminated `groups`, ended by a NULL key. The caller frees
 * the table with g_free, after everything that was read with it. */
struct setting *setting_table_create(const struct setting_group *const *groups);

/* NULL if the scope has no such key. */
const struct setting *setting_find(const struct setting *table, enum setting_scope scope,
                                   const char *key);

/* Whether its value is a list of texts. */
bool setting_is_text_list(const struct setting *setting);
