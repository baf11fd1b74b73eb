/* Caps the memory and time that requests for spectra can hold. Guests and the owner have separate
 * shares, so that no crowd locks the owner out. Loop thread. */
#pragma once

#include "app/route.h"

/* Each has shares of its own, so that long work cannot crowd out quick answers. */
enum budget_use {
    BUDGET_ANSWER,
    BUDGET_INTEGRATION,
    BUDGET_USES,
};

struct budget;
struct budget_claim;

/* The caller owns the result, and destroys it after its last claim. */
struct budget *budget_create(void);
void budget_destroy(struct budget *budget);

/* A claim for work on that many bins, which the caller owns. Fails with ERROR_LIMIT. */
struct budget_claim *budget_claim(const struct request_context *ctx, enum budget_use use,
                                  uint32_t bins, struct error *err);
/* Accepts NULL. */
void budget_release(struct budget_claim *claim);
