/* Moves a sweep from hop to hop, and past those that the device cannot tune. Supervisor thread. */
#include "base/clock.h"
#include "base/log.h"
#include "base/quantity.h"
#include "source/supervisor.h"

/* A hole costs several tries, so it is tried again only after both of these. */
#define RETRY_SWEEPS 10
#define RETRY_S 10.0

enum hop_state {
    HOP_IS_HOLE = 1,
    HOP_IS_NAMED = 2,
};

void hopping_restart(struct supervisor *self, bool is_new_request)
{
    struct hopping *hopping = &self->hopping;
    if (is_new_request) {
        g_free(hopping->states);
        hopping->states = g_malloc0(self->config.hops.count);
    }
    *hopping = (struct hopping){.place = HOP_STARTS_FIRST_SWEEP, .states = hopping->states};
}

static double edge_hz(const struct hops *hops, uint32_t hop)
{
    return round(hops->bins.start_hz + (hops_first_bin(hops, hop) - 0.5) * hops->bins.bin_hz);
}

static void name_new_holes(struct supervisor *self)
{
    const unsigned most_listed = 4;
    const struct hops *hops = &self->config.hops;
    uint8_t *states = self->hopping.states;
    g_autoptr(GString) list = g_string_new(NULL);
    unsigned found = 0;
    for (uint32_t hop = 0; hop < hops->count; hop++) {
        uint32_t first = hop;
        while (hop < hops->count && states[hop] == HOP_IS_HOLE)
            states[hop++] |= HOP_IS_NAMED;
        if (hop > first && ++found <= most_listed)
            g_string_append_printf(list, "%s%s to %s", list->len ? ", " : "",
                                   quantity_format(edge_hz(hops, first), "Hz").text,
                                   quantity_format(edge_hz(hops, hop), "Hz").text);
    }
    if (found > 0)
        log_warning("%sthe tuner cannot reach %s%s; the sweep has a gap there",
                    self->source->log_prefix, list->str, found > most_listed ? " and more" : "");
}

void hopping_advance(struct supervisor *self)
{
    struct hopping *hopping = &self->hopping;
    if (++hopping->hop < self->config.hops.count)
        return;
    hopping->hop = 0;
    if (hopping->place == HOP_WITHIN_SWEEP) {
        hopping->place = HOP_STARTS_NEXT_SWEEP;
        name_new_holes(self);
    }
    double now_s = clock_monotonic_s();
    if (hopping->sweeps_since_retry++ == 0) {
        hopping->retried_s = now_s;
    } else if (hopping->sweeps_since_retry >= RETRY_SWEEPS &&
               now_s - hopping->retried_s >= RETRY_S) {
        hopping->sweeps_since_retry = 0;
    }
}

enum outcome hopping_tune(struct supervisor *self)
{
    struct source *source = self->source;
    struct hopping *hopping = &self->hopping;
    struct source_config *config = &self->config;
    for (uint32_t left = config->hops.count; left > 0; left--, hopping_advance(self)) {
        uint8_t *state = &hopping->states[hopping->hop];
        if (*state & HOP_IS_HOLE && hopping->sweeps_since_retry > 0)
            continue;
        config->frequency_hz = hops_frequency_hz(&config->hops, hopping->hop);
        enum tune_result result = capabilities_can_tune(&source->capabilities, config)
                                      ? supervisor_tune(self)
                                      : TUNE_NO_LOCK;
        if (result != TUNE_NO_LOCK) {
            *state &= HOP_IS_NAMED;
            return result == TUNE_DONE ? OUTCOME_CONTINUE : OUTCOME_FAILED;
        }
        *state |= HOP_IS_HOLE;
        if (worker_is_stopping(&source->supervisor))
            return OUTCOME_STOPPED;
        if (source->has_request)
            return OUTCOME_RESTART;
    }
    error_set(&self->err, ERROR_INVALID,
              "the tuner does not lock anywhere in the sweep; let it cool, or sweep another span");
    return OUTCOME_FAILED;
}
