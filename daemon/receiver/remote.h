/* What stands in for the source and the FFT streams of a remote receiver: one that has frames but
 * no samples, since another machine computes them. The receiver's owner's thread. */
#pragma once

#include "receiver/sweep/stitcher.h"
#include "settings/settings.h"
#include "source/source.h"

enum {
    REMOTE_URL_BYTES = 384
};

/* How the frames are made. */
struct remote_layout {
    struct spectrum_params
        params; /* its generation is the other machine's, and counts no further */
    struct sweep_span sweep;
};

/* The other machine's word, once it has been checked. */
struct remote_state {
    bool has_layout;
    struct remote_layout layout;
    enum source_state state;
    char error[ERROR_TEXT_BYTES];    /* fit for guests */
    char name[128];                  /* for people */
    char page_url[REMOTE_URL_BYTES]; /* of the page that has the samples; may be empty */
    bool is_radio, is_synthetic;
    struct source_levels levels;
    double calibration_db;
    uint64_t samples_dropped;
};

struct remote {
    struct remote_state state;
    uint64_t frames, frames_clipped;
    uint64_t samples; /* that went into those */
    uint64_t next_sample, sample_offset;
    struct sweep_progress sweep;
};

/* Of a receiver that has not been heard from. */
struct remote_state remote_state_initial(void);

/* Whether frames of the two may be merged. */
bool remote_layout_equal(const struct remote_layout *a, const struct remote_layout *b);
/* Makes the settings those by which the other machine computes. */
void remote_describe_settings(const struct remote *remote, struct receiver_settings *settings);
/* Counts the frame, and gives it the generation and a sample index that never falls. */
void remote_adopt_frame(struct remote *remote, const struct spectrum_params *params,
                        struct frame_info *info);
