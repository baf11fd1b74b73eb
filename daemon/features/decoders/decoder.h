/* One decoder, and what differs between the programs. Its own thread, unless noted. */
#pragma once

#include "base/backoff.h"
#include "features/decoders/child.h"
#include "features/decoders/decoders.h"

enum {
    DECODER_MAX_CHILDREN = 4
};

/* Lives in the set of decoders. */
struct decoder {
    /* These never change. */
    cJSON *entry; /* of the setting, in its normal form */
    const char *name;
    const struct decoder_kind *kind;

    struct child children[DECODER_MAX_CHILDREN];

    /* Under the lock of the set. */
    struct backoff backoff;
    struct error error; /* of its last cut */
    bool has_failed;    /* otherwise the error is only of a line that was left out */
    uint64_t cuts, messages, failures;
};

/* One cut's way through one decoder. */
struct decoding {
    struct decoder *decoder;
    const struct decoder_cut *cut;
    double timeout_s;
    const atomic_bool *is_cancelled;
    GArray *messages;     /* struct decoder_message, which own their fields */
    struct error rubbish; /* why a line could not be read, if one could not */
};

struct decoder_kind {
    const char *name; /* of the preset and its program */
    /* Any thread. May be NULL. Does not apply where the entry lists modulations. */
    bool (*suits)(const struct decoder_signal *signal);
    bool (*decode)(struct decoding *decoding, struct error *err);
};

extern const struct decoder_kind rtl_433_kind, multimon_kind, direwolf_kind, own_command_kind;

/* Any thread. */

/* Copies the entry. */
void decoder_init(struct decoder *decoder, const cJSON *entry);
void decoder_clear(struct decoder *decoder);
const char *decoder_program(const struct decoder *decoder);
bool decoder_takes(const struct decoder *decoder, const struct decoder_signal *signal);
/* The names end with NULL. */
bool decoder_signal_is(const struct decoder_signal *signal, const char *const *modulations);
bool decoder_suits_narrow_fm(const struct decoder_signal *signal);

/* For the kinds. */

/* Runs the job with the entry's own arguments between the words of `first` and `last`. */
bool decoding_run(struct decoding *decoding, size_t child, const char *first, const char *last,
                  struct child_job job, struct error *err);
/* Takes the fields, and leaves out a repeat. */
void decoding_add(struct decoding *decoding, cJSON *fields, double offset_s);
/* Each of these two notes a line that is rubbish. The first gives an object without its `time`,
 * which the caller owns, or NULL. The offset is NAN unless that time was one, as rtl_433's is. */
cJSON *decoding_read_json(struct decoding *decoding, const char *line, size_t length,
                          double *offset_s);
bool decoding_check_text(struct decoding *decoding, const char *line, size_t length);
/* For text off the air, which may be in any encoding. */
void decoding_put_text(cJSON *fields, const char *key, const char *text);
