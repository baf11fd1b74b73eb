/* Answers requests for history off the loop: one for the owner and one for guests at a time, while
 * the others queue. That bounds the memory and the cores that they take. Loop thread. */
#pragma once

#include "app/route.h"
#include "features/history/recorder.h"
#include "features/history/store/scan.h"

struct desk_answer {
    GBytes *body;
    const char *content_type;
    const char *suffix; /* of a file name to suggest; may be NULL */
};

/* Runs on another thread. `id` is the receiver's. Fills the answer, or the error. */
typedef bool desk_work(const struct history_source *source, const char *id, const void *request,
                       struct desk_answer *answer, struct error *err);

struct desk_counts {
    uint64_t answered, refused;
};

struct desk;

/* The caller owns the result. */
struct desk *desk_create(uv_loop_t *loop);
/* No work starts after this, so the journals may go. Destroy once the loop has drained. */
void desk_close(struct desk *desk);
void desk_destroy(struct desk *desk);

/* Copies `request`, which is plain data. Fails with ERROR_LIMIT. */
bool desk_submit(struct desk *desk, const struct request_context *ctx,
                 const struct journal *journal, desk_work *work, const void *request,
                 size_t request_bytes, struct error *err);
struct desk_counts desk_counts(const struct desk *desk);
