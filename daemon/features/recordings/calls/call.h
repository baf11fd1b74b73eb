/* One call, from its channel to its file. One thread for each instance. */
#pragma once

#include "features/audio/demod/demodulator.h"
#include "features/recordings/call_files.h"
#include "features/recordings/calls/probe.h"

/* All is borrowed. */
struct call_config {
    const struct band_reader *reader;
    struct demodulator_shared *shared;
    struct call_files *files;
    double centre_hz;
    double before_s, after_s;
    bool needs_speech;
    bool is_wanted; /* else it is only followed to its end, so that it is not found again */
};

enum call_outcome {
    CALL_SAVED,
    CALL_DAMAGED, /* saved, but a part is missing */
    CALL_LOST,
    CALL_SKIPPED, /* no speech */
    CALL_UNWANTED,
};

#define CALL_OVERWRITTEN_TEXT                                                                      \
    "a call was overwritten before it could be recorded; raise rewind_s, or narrow the rules"

struct call;

/* Reads from `block`. If the station came on before that, its bare carrier is kept as silence. The
 * caller owns the result. */
struct call *call_create(const struct call_config *config, const struct probe_result *probe,
                         int64_t block);
/* Finishes or removes the file, and frees the call. `err` says why it is damaged or lost. */
enum call_outcome call_finish(struct call *call, bool is_kept, struct error *err);

int64_t call_next_block(const struct call *call);
/* In which the station was on. */
int64_t call_last_block(const struct call *call);
bool call_is_recording(const struct call *call);
/* As far as it has been heard. */
bool call_is_worth_saving(const struct call *call);
void call_list_channels(struct call *call, GPtrArray *channels);
/* Returns false once the call is over. */
bool call_take(struct call *call, const struct band_block *block, bool is_reported);
