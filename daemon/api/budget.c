#include "api/budget.h"

#include "api/tally.h"

enum {
    MAX_CLAIMS = 256,
    MAX_CLAIMS_PER_ADDRESS = 16,
    /* A bin takes up to 30 bytes as sums and text. */
    MAX_GUEST_BINS = 1 << 23,
    MAX_OWNER_BINS = 1 << 24,
};

struct share {
    unsigned claims;
    uint32_t bins, max_bins;
    GHashTable *by_address;
};

struct budget {
    struct share guests, owner;
};

struct budget_claim {
    struct share *share;
    struct guard_client client;
    uint32_t bins;
};

struct budget *budget_create(void)
{
    struct budget *budget = g_new(struct budget, 1);
    budget->guests = (struct share){.max_bins = MAX_GUEST_BINS, .by_address = tally_new()};
    budget->owner = (struct share){.max_bins = MAX_OWNER_BINS, .by_address = tally_new()};
    return budget;
}

void budget_destroy(struct budget *budget)
{
    g_hash_table_unref(budget->guests.by_address);
    g_hash_table_unref(budget->owner.by_address);
    g_free(budget);
}

static bool has_room(const struct call *call, const struct share *share, uint32_t bins,
                     struct error *err)
{
    bool is_counted_by_address = !call->is_owner && !call->client.is_direct_loopback;
    if (is_counted_by_address &&
        tally_get(share->by_address, call->client.address) >= MAX_CLAIMS_PER_ADDRESS)
        return error_set(err, ERROR_LIMIT,
                         "your address has %d measurements open, the limit without the token",
                         MAX_CLAIMS_PER_ADDRESS);
    if (share->claims >= MAX_CLAIMS || share->bins + bins > share->max_bins)
        return error_set(err, ERROR_LIMIT,
                         "too many measurements are open (at most %d, with %u bins in all); "
                         "try again later",
                         MAX_CLAIMS, share->max_bins);
    return true;
}

struct budget_claim *budget_claim(const struct call *call, uint32_t bins, struct error *err)
{
    struct budget *budget = call->services->budget;
    struct share *share = call->is_owner ? &budget->owner : &budget->guests;
    if (!has_room(call, share, bins, err))
        return NULL;
    share->claims++;
    share->bins += bins;
    tally_add(share->by_address, call->client.address, 1);
    struct budget_claim *claim = g_new(struct budget_claim, 1);
    *claim = (struct budget_claim){share, call->client, bins};
    return claim;
}

void budget_release(struct budget_claim *claim)
{
    if (!claim)
        return;
    claim->share->claims--;
    claim->share->bins -= claim->bins;
    tally_add(claim->share->by_address, claim->client.address, -1);
    g_free(claim);
}
