/* Limits what clients hold at once: a count of claims and their total amount (bins, bytes), in all
 * and for each address. The owner and guests have separate shares, so that no crowd locks the owner
 * out. Limits by address spare the owner and direct loopback. Loop thread. */
#pragma once

#include <stdint.h>

#include "http/auth.h"

/* For one share. They come with each check, so they may change at a reload. */
struct limits {
    unsigned count;
    /* For the rest, 0 means no limit. */
    unsigned count_per_address;
    uint64_t amount;
    uint64_t amount_per_address; /* an address that holds no amount yet may exceed it */
};

/* The limits that a further claim would exceed, as bits. */
enum {
    LIMIT_COUNT = 1 << 0,
    LIMIT_AMOUNT = 1 << 1,
    LIMIT_ADDRESS_COUNT = 1 << 2,
    LIMIT_ADDRESS_AMOUNT = 1 << 3,
    LIMIT_ADDRESS = LIMIT_ADDRESS_COUNT | LIMIT_ADDRESS_AMOUNT,
};

struct limiter;
struct claim;

/* The caller owns the result. */
struct limiter *limiter_create(void);
/* Claims may outlive it. Accepts NULL. */
void limiter_destroy(struct limiter *limiter);

/* Returns 0 if there is room for one more claim of that amount, else LIMIT_ bits, from which the
 * caller words the refusal. To have one share for everybody, always pass false for `is_owner`. */
unsigned limiter_check(const struct limiter *limiter, const struct limits *limits,
                       const struct auth_client *client, bool is_owner, uint64_t amount);
/* Does not check. The caller owns the result. */
struct claim *limiter_claim(struct limiter *limiter, const struct auth_client *client,
                            bool is_owner, uint64_t amount);

/* Claims in both shares. */
unsigned limiter_count(const struct limiter *limiter);
/* Claims that this address holds as a guest. */
unsigned limiter_count_of(const struct limiter *limiter, const struct auth_client *client);

bool claim_is_owner(const struct claim *claim);
void claim_set_amount(struct claim *claim, uint64_t amount);
/* Accepts NULL. */
void claim_release(struct claim *claim);
/* Takes both, and returns the same bytes, which release the claim when they are freed. As a reply's
 * body, they hold the claim until the reply has left. */
GBytes *claim_attach(struct claim *claim, GBytes *bytes);
