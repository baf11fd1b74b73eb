/* The one table that drives the config file, flags, the API, --help and the reference. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum setting_scope {
    SCOPE_DAEMON,   /* a field of struct settings */
    SCOPE_RECEIVER, /* a field of struct receiver_settings */
};

/* Each comment gives the field's C type. */
enum setting_type {
    SETTING_TEXT,          /* const char * */
    SETTING_PATH,          /* const char * */
    SETTING_SOURCE,        /* const char * */
    SETTING_LISTEN,        /* const char * */
    SETTING_HZ,            /* double */
    SETTING_SECONDS,       /* double */
    SETTING_NUMBER,        /* double */
    SETTING_SHARE,         /* double; also read as a percentage */
    SETTING_GAIN,          /* double; NAN for "auto" */
    SETTING_COUNT,         /* uint32_t */
    SETTING_SWITCH,        /* bool */
    SETTING_AUTO_SWITCH,   /* enum switch_setting */
    SETTING_BRANCH,        /* int: a choice of "off", "i" or "q" that also acts as a switch */
    SETTING_CHOICE,        /* an enum */
    SETTING_HOSTS,         /* struct string_list */
    SETTING_ORIGINS,       /* struct string_list */
    SETTING_NETWORKS,      /* struct string_list */
    SETTING_BOOKMARKS,     /* const cJSON * */
    SETTING_BANDS,         /* const cJSON * */
    SETTING_METERED_BANDS, /* const cJSON * */
    SETTING_RULES,         /* const cJSON * */
    SETTING_SWEEP,         /* struct sweep_span */
};

struct setting {
    const char *key;
    const char *flag;        /* without the dashes; NULL if it has none */
    const char *value_name;  /* for --help; NULL for a switch */
    const char *initial;     /* the default, as JSON; NULL where it has no fixed one */
    const char *unset_means; /* what applies then */
    const char *help;
    const char *unit;
    const char *const *choices;
    double min, max;
    size_t offset;
    enum setting_scope scope;
    enum setting_type type;
    bool is_live;    /* the API may change it */
    bool is_fixed;   /* not even a reload may change it */
    bool is_private; /* anonymous readers do not see it */
};

/* Ended by a NULL key. */
extern const struct setting setting_table[];

/* NULL if the scope has no such key. */
const struct setting *setting_find(enum setting_scope scope, const char *key);

/* Whether its value is a list of texts. */
bool setting_is_text_list(const struct setting *setting);
