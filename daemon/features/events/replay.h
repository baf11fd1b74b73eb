/* Runs a recording through the same detection, analysis and captures as a receiver's samples, for
 * a command. Nothing is shed. */
#pragma once

#include "dsp/opencl_context.h"
#include "features/events/event_hooks.h"
#include "receiver/ring.h"
#include "settings/command_line.h"
#include "settings/settings.h"

/* The settings that it uses, for a command's `setting_keys`. */
#define REPLAY_SETTING_KEYS                                                                        \
    "format", "frequency_hz", "sample_rate_hz", "swap_iq", "event_margin_db", "opencl", "decoders"

/* All is borrowed, and all after `opencl` may be NULL. */
struct replay_config {
    const char *path; /* "-" for stdin */
    const struct settings *settings;
    const struct opencl_context *opencl;
    const struct event_labeller *labeller;
    /* Each ended event, in order, from one thread at a time. Times count from the start of the
     * file. `capture` is the path of its saved file, or NULL. */
    void (*on_event)(void *context, const struct event_record *record, const char *capture);
    /* All of the samples, raw and in order, on the caller's thread. */
    bool (*on_samples)(void *context, const struct ring_span *span, const void *samples,
                       struct error *err);
    void *context;
    const char *save_folder;   /* is made, and gets a file for each event */
    enum capture_kind capture; /* of those: a channel or audio */
};

/* For a command's `options`. */
extern const struct command_option replay_options[];
/* Fills in the path, and what those options say. */
bool replay_read_flags(const struct command_line *line, struct replay_config *config,
                       struct error *err);

/* Shows progress on a terminal, and flushes stdout as it goes. Every callback has been made when
 * it returns. */
bool replay_run(const struct replay_config *config, struct error *err);
