/* One source and the FFT streams that analyse it: settings in, frames out. A remote receiver
 * is given its frames, and an archive has only stored data; neither has a source.
 * One thread, the owner's, makes all the calls below. Only create, start, stop and destroy block.
 */
#pragma once

#include "receiver/remote.h"
#include "receiver/ring_writer.h"
#include "receiver/spectrum_worker.h"
#include "settings/settings.h"
#include "source/source.h"

struct receiver_status {
    struct source_status source; /* its state and errors speak for the whole receiver */
    uint64_t samples_in, samples_processed, samples_dropped;
    uint64_t zoom_samples_dropped; /* by the other streams, which lose only their own */
    uint64_t frames, frames_clipped, frames_merged;
    struct spectrum_params params;
    struct sweep_progress sweep;  /* under those parameters */
    struct sweep_span last_sweep; /* in force, or else the last that was; all zero if none */
    struct level_calibration calibration;
    double calibration_db; /* at the gain in use */
    bool is_stream_active[FFT_STREAM_COUNT];
    struct error stream_errors[FFT_STREAM_COUNT]; /* of a stream that has failed twice in a row */
    double stuck_s;       /* the longest that an active stream has gone without a step */
    bool has_lost_device; /* only a restart can help */
};

struct receiver;

/* Checks the settings against the source, and starts nothing. The caller owns the result. */
struct receiver *receiver_create(const struct receiver_settings *settings, struct error *err);
/* Keeps changes of state out of the log, for an owner that reports them. Before it starts. */
void receiver_disable_log(struct receiver *receiver);
/* Has the sink get every frame that the main stream computes, until receiver_stop. Before it
 * starts. */
void receiver_add_frame_sink(struct receiver *receiver, struct frame_sink sink);
/* Borrows `opencl`. `wake` is called from any thread when a frame or a new status may be waiting.
 */
bool receiver_start(struct receiver *receiver, const struct opencl_context *opencl,
                    void (*wake)(void *context), void *context, struct error *err);
/* Closes the source. No `wake` and no sink is called after it, and only receiver_want_stream,
 * receiver_hold_gain and destroy may. */
void receiver_stop(struct receiver *receiver);
/* Waits for the streams, which may be building kernels. Accepts NULL. */
void receiver_destroy(struct receiver *receiver);

/* Replaces each automatic or approximate value with the one that would apply. */
bool receiver_resolve(struct receiver *receiver, struct receiver_settings *settings,
                      struct error *err);
/* Whether resolved settings need another pipeline, and its parameters. */
bool receiver_needs_pipeline(const struct receiver *receiver,
                             const struct receiver_settings *settings,
                             struct spectrum_params *params);
/* Applies resolved settings. Frames that follow them have the generation of receiver_params. */
void receiver_apply(struct receiver *receiver, const struct receiver_settings *settings);
/* Begins a generation if the automatic gain should change, and says so. To be called on a `wake`.
 */
bool receiver_follow_gain(struct receiver *receiver);
/* As source_hold_gain. Does nothing without a source, or after the stop. */
void receiver_hold_gain(struct receiver *receiver, bool holds);
/* Gives the calibration in force the gain that it had in an earlier run, if it is that calibration
 * and the settings name no gain. Before it starts. */
void receiver_restore_calibration(struct receiver *receiver, struct level_calibration earlier);
/* The resolved settings last applied. Their strings are the receiver's, and they have no groups. */
struct receiver_settings receiver_in_force(struct receiver *receiver);
const struct spectrum_params *receiver_params(const struct receiver *receiver);

/* Whether it has samples. */
bool receiver_has_source(const struct receiver *receiver);
/* Whether it has only stored data, such as an imported log. */
bool receiver_is_archive(const struct receiver *receiver);
/* NULL unless it is remote. */
const struct remote_state *receiver_remote(const struct receiver *receiver);
/* These two are for a remote one. The first returns whether its settings or what it can do have
 * changed. The second takes a frame of the last layout, before that is published. */
bool receiver_set_remote(struct receiver *receiver, const struct remote_state *state);
void receiver_adopt_frame(struct receiver *receiver, struct frame *frame);
/* Borrowed, and there from creation to destruction. Any thread may read it. It stays empty without
 * a source. */
struct ring *receiver_ring(const struct receiver *receiver);

/* The main stream always runs; any other only while it is wanted. */
void receiver_want_stream(struct receiver *receiver, enum fft_stream fft_stream, bool is_wanted);
/* The next frame of that stream, whose reference passes to the caller, or NULL. */
struct frame *receiver_take(struct receiver *receiver, enum fft_stream fft_stream);
/* The index of the next sample to arrive. */
uint64_t receiver_next_sample(struct receiver *receiver);
void receiver_get_status(struct receiver *receiver, struct receiver_status *status);
