#include "http/limiter.h"

struct usage {
    unsigned count;
    uint64_t amount;
};

/* Reference-counted: its creator and each claim hold one. */
struct limiter {
    struct usage guests, owner;
    GHashTable *by_address; /* struct usage, for each guest address that holds a claim */
};

struct claim {
    struct limiter *limiter;
    struct auth_client client;
    bool is_owner;
    uint64_t amount;
    GBytes *attached;
};

struct limiter *limiter_create(void)
{
    struct limiter *limiter = g_rc_box_new0(struct limiter);
    limiter->by_address = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return limiter;
}

static void clear_limiter(void *data)
{
    struct limiter *limiter = data;
    g_hash_table_unref(limiter->by_address);
}

void limiter_destroy(struct limiter *limiter)
{
    if (limiter)
        g_rc_box_release_full(limiter, clear_limiter);
}

static struct usage usage_of(const struct limiter *limiter, const struct auth_client *client)
{
    const struct usage *usage = g_hash_table_lookup(limiter->by_address, client->address);
    return usage ? *usage : (struct usage){0};
}

unsigned limiter_check(const struct limiter *limiter, const struct limits *limits,
                       const struct auth_client *client, bool is_owner, uint64_t amount)
{
    unsigned exceeded = 0;
    struct usage share = is_owner ? limiter->owner : limiter->guests;
    if (share.count >= limits->count)
        exceeded |= LIMIT_COUNT;
    if (limits->amount && share.amount + amount > limits->amount)
        exceeded |= LIMIT_AMOUNT;
    if (is_owner || client->is_direct_loopback)
        return exceeded;

    struct usage own = usage_of(limiter, client);
    if (limits->count_per_address && own.count >= limits->count_per_address)
        exceeded |= LIMIT_ADDRESS_COUNT;
    if (limits->amount_per_address && own.amount > 0 &&
        own.amount + amount > limits->amount_per_address)
        exceeded |= LIMIT_ADDRESS_AMOUNT;
    return exceeded;
}

static struct usage changed(struct usage usage, int sign, uint64_t amount)
{
    return sign > 0 ? (struct usage){usage.count + 1, usage.amount + amount}
                    : (struct usage){usage.count - 1, usage.amount - amount};
}

/* Adds the claim to the totals, or with a negative sign takes it out. */
static void account(const struct claim *claim, int sign)
{
    struct limiter *limiter = claim->limiter;
    if (claim->is_owner) {
        limiter->owner = changed(limiter->owner, sign, claim->amount);
        return;
    }
    limiter->guests = changed(limiter->guests, sign, claim->amount);
    const char *address = claim->client.address;
    struct usage own = changed(usage_of(limiter, &claim->client), sign, claim->amount);
    if (own.count > 0)
        g_hash_table_insert(limiter->by_address, g_strdup(address), g_memdup2(&own, sizeof own));
    else
        g_hash_table_remove(limiter->by_address, address);
}

struct claim *limiter_claim(struct limiter *limiter, const struct auth_client *client,
                            bool is_owner, uint64_t amount)
{
    struct claim *claim = g_new(struct claim, 1);
    *claim = (struct claim){.limiter = g_rc_box_acquire(limiter),
                            .client = *client,
                            .is_owner = is_owner,
                            .amount = amount};
    account(claim, 1);
    return claim;
}

unsigned limiter_count(const struct limiter *limiter)
{
    return limiter->guests.count + limiter->owner.count;
}

unsigned limiter_count_of(const struct limiter *limiter, const struct auth_client *client)
{
    return usage_of(limiter, client).count;
}

bool claim_is_owner(const struct claim *claim)
{
    return claim->is_owner;
}

void claim_set_amount(struct claim *claim, uint64_t amount)
{
    account(claim, -1);
    claim->amount = amount;
    account(claim, 1);
}

void claim_release(struct claim *claim)
{
    if (!claim)
        return;
    account(claim, -1);
    limiter_destroy(claim->limiter);
    g_bytes_unref(claim->attached);
    g_free(claim);
}

static void release_attached(void *claim)
{
    claim_release(claim);
}

GBytes *claim_attach(struct claim *claim, GBytes *bytes)
{
    size_t size = 0;
    const void *data = g_bytes_get_data(bytes, &size);
    claim->attached = bytes;
    return g_bytes_new_with_free_func(data, size, release_attached, claim);
}
