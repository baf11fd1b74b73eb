/* What a client has asked for, and how that can be met while the radio's tuning is not its to
 * change. Any thread. */
#pragma once

#include "features/rtl_tcp/protocol.h"

struct wish {
    double frequency_hz, sample_rate_hz; /* NAN for the receiver's */
    bool wants_agc;
};

#define NO_WISH ((struct wish){NAN, NAN, false})

enum service_kind {
    SERVICE_WHOLE_BAND,
    SERVICE_CHANNEL,
    SERVICE_SILENCE,
    SERVICE_NOTHING,
};

/* Names by value. */
extern const char *const service_kind_names[];

struct service {
    enum service_kind kind;
    double frequency_hz, sample_rate_hz;
    const char *reason; /* for silence in any of it, or for nothing; else NULL */
};

/* Returns whether the frequency or the rate has changed. */
bool wish_take(struct wish *wish, struct tuning_command command);
struct service wish_service(const struct wish *wish, const struct iq_tuning *tuning);
