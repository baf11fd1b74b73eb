#include "features/measure/request_limits.h"

#include "http/address_counter.h"

enum {
    MAX_CLAIMS = 256,
    MAX_CLAIMS_PER_ADDRESS = 16,
    /* A bin takes up to 30 bytes as sums and text. */
    MAX_GUEST_BINS = 1 << 23,
    MAX_OWNER_BINS = 1 << 24,
    MAX_BINS_PER_ADDRESS = 1 << 21,
};

struct share {
    unsigned claims;
    uint32_t bins;
    GHashTable *claims_by_address, *bins_by_address;
};

struct budget {
    struct share shares[2][BUDGET_USES]; /* by is_owner */
};

struct budget_claim {
    struct share *share;
    struct auth_client client;
    uint32_t bins;
};

struct budget *budget_create(void)
{
    struct budget *budget = g_new(struct budget, 1);
    for (size_t role = 0; role < G_N_ELEMENTS(budget->shares); role++)
        for (size_t use = 0; use < BUDGET_USES; use++)
            budget->shares[role][use] = (struct share){.claims_by_address = address_counter_new(),
                                                       .bins_by_address = address_counter_new()};
    return budget;
}

void budget_destroy(struct budget *budget)
{
    for (size_t role = 0; role < G_N_ELEMENTS(budget->shares); role++) {
        for (size_t use = 0; use < BUDGET_USES; use++) {
            g_hash_table_unref(budget->shares[role][use].claims_by_address);
            g_hash_table_unref(budget->shares[role][use].bins_by_address);
        }
    }
    g_free(budget);
}

static bool has_room(const struct request_context *ctx, const struct share *share, uint32_t bins,
                     struct error *err)
{
    bool is_counted_by_address = !ctx->is_owner && !ctx->client.is_direct_loopback;
    unsigned own_claims = is_counted_by_address
                              ? address_counter_get(share->claims_by_address, ctx->client.address)
                              : 0;
    if (own_claims >= MAX_CLAIMS_PER_ADDRESS ||
        (own_claims > 0 && address_counter_get(share->bins_by_address, ctx->client.address) + bins >
                               MAX_BINS_PER_ADDRESS))
        return error_set(err, ERROR_LIMIT,
                         "your address has %u measurements open; without the token the limit is "
                         "%d, with %d bins in all",
                         own_claims, MAX_CLAIMS_PER_ADDRESS, MAX_BINS_PER_ADDRESS);
    uint32_t max_bins = ctx->is_owner ? MAX_OWNER_BINS : MAX_GUEST_BINS;
    if (share->claims >= MAX_CLAIMS || share->bins + bins > max_bins)
        return error_set(err, ERROR_LIMIT,
                         "too many measurements are open (at most %d, with %u bins in all); "
                         "try again later",
                         MAX_CLAIMS, max_bins);
    return true;
}

static void book(const struct budget_claim *claim, int sign)
{
    struct share *share = claim->share;
    share->claims += (unsigned)sign;
    share->bins += (uint32_t)sign * claim->bins;
    address_counter_add(share->claims_by_address, claim->client.address, sign);
    address_counter_add(share->bins_by_address, claim->client.address, sign * (int)claim->bins);
}

struct budget_claim *budget_claim(const struct request_context *ctx, enum budget_use use,
                                  uint32_t bins, struct error *err)
{
    struct share *share = &ctx->app->budget->shares[ctx->is_owner][use];
    if (!has_room(ctx, share, bins, err))
        return NULL;
    struct budget_claim *claim = g_new(struct budget_claim, 1);
    *claim = (struct budget_claim){share, ctx->client, bins};
    book(claim, 1);
    return claim;
}

void budget_release(struct budget_claim *claim)
{
    if (claim)
        book(claim, -1);
    g_free(claim);
}
