/* One cut on its way through several decoders. Any thread. */
#pragma once

#include "features/decoders/decoders.h"

struct job {
    /* These never change. */
    struct decoder_cut cut;
    char modulation[16];
    decoders_callback *done;
    void *context;
    double stale_s; /* monotonic; when nobody waits for it any more */

    /* Under the lock of the set. */
    size_t pending;     /* decoders that have yet to finish it */
    double due_s;       /* when it is answered without them */
    GPtrArray *results; /* for each decoder, its messages or NULL; NULL itself once answered */

    float complex samples[];
};

/* Copies the cut. The caller has the one reference. */
struct job *job_create(const struct decoder_cut *cut, size_t decoder_count);
struct job *job_ref(struct job *job);
void job_unref(void *job);

/* An empty array of struct decoder_message, which own their fields. The caller owns it. */
GArray *job_create_messages(void);
/* Calls `done` with the messages of all the results, which it takes. */
void job_answer(const struct job *job, GPtrArray *results);
