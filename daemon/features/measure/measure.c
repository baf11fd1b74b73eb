#include "features/measure/measure.h"

enum {
    MAX_CLAIMS = 256,
    MAX_CLAIMS_PER_ADDRESS = 16,
    /* A bin takes up to 30 bytes as sums and text. */
    MAX_GUEST_BINS = 1 << 23,
    MAX_OWNER_BINS = 1 << 24,
    MAX_BINS_PER_ADDRESS = 1 << 21,
};

struct claim *measure_claim(const struct request_context *ctx, enum measure_use use, uint32_t bins,
                            struct error *err)
{
    struct limiter *limiter = ((struct measure *)ctx->daemon_state)->limiters[use];
    uint32_t max_bins = ctx->is_owner ? MAX_OWNER_BINS : MAX_GUEST_BINS;
    struct limits limits = {MAX_CLAIMS, MAX_CLAIMS_PER_ADDRESS, max_bins, MAX_BINS_PER_ADDRESS};
    unsigned exceeded = limiter_check(limiter, &limits, &ctx->client, ctx->is_owner, bins);
    if (exceeded & LIMIT_ADDRESS)
        error_set(err, ERROR_LIMIT,
                  "your address has %u measurements open; without the token the limit is %d, with "
                  "%d bins in all",
                  limiter_count_of(limiter, &ctx->client), MAX_CLAIMS_PER_ADDRESS,
                  MAX_BINS_PER_ADDRESS);
    else if (exceeded)
        error_set(
            err, ERROR_LIMIT,
            "too many measurements are open (at most %d, with %u bins in all); try again later",
            MAX_CLAIMS, max_bins);
    return exceeded ? NULL : limiter_claim(limiter, &ctx->client, ctx->is_owner, bins);
}
