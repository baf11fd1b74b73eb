#include "features/emitters/grouping/burst.h"

#include <glib.h>
#include <string.h>

static const double weak_snr_db = 10;
/* A receiver's filter and threshold lengthen pulses, and shorten gaps, by about this much. */
static const double width_bias_s = 20e-6;

static void copy_text(char *to, size_t size, const cJSON *item)
{
    if (cJSON_IsNumber(item))
        g_snprintf(to, size, "%.15g", item->valuedouble);
    else if (cJSON_IsString(item))
        g_strlcpy(to, item->valuestring, size);
    const char *end = NULL;
    g_utf8_validate(to, -1, &end);
    to[end - to] = '\0';
}

bool identity_from_message(struct identity *identity, const cJSON *message)
{
    const cJSON *id = cJSON_GetObjectItemCaseSensitive(message, "id");
    *identity = (struct identity){.is_number = cJSON_IsNumber(id)};
    copy_text(identity->model, sizeof identity->model,
              cJSON_GetObjectItemCaseSensitive(message, "model"));
    copy_text(identity->id, sizeof identity->id, id);
    copy_text(identity->channel, sizeof identity->channel,
              cJSON_GetObjectItemCaseSensitive(message, "channel"));
    return identity->model[0];
}

bool burst_has_identity(const struct burst *burst, const struct identity *identity)
{
    for (unsigned i = 0; i < burst->identity_count; i++)
        if (identity_equal(&burst->identities[i], identity))
            return true;
    return false;
}

void burst_add_identity(struct burst *burst, const struct identity *identity)
{
    if (!burst_has_identity(burst, identity) && burst->identity_count < MAX_IDENTITIES)
        burst->identities[burst->identity_count++] = *identity;
}

/* Sparks fill the band, and may pass for keying of a carrier. */
static bool is_wideband(const struct event *event, enum modulation_kind modulation)
{
    if (modulation == MODULATION_FSK || modulation == MODULATION_PSK ||
        modulation == MODULATION_CHIRP || modulation == MODULATION_FM)
        return false;
    double rate_hz = event->tuning.sample_rate_hz;
    return event->bandwidth_hz >= 400e3 || (rate_hz > 0 && event->bandwidth_hz >= 0.6 * rate_hz);
}

struct burst burst_from_event(const struct event *event, const struct findings *findings,
                              const cJSON *messages)
{
    struct burst burst = {.time_s = event->time_s,
                          .duration_s = fmax(event->duration_s, 1e-5),
                          .frequency_hz = event->frequency_hz,
                          .centre_hz = event->frequency_hz,
                          .bandwidth_hz = event->bandwidth_hz,
                          .peak_dbfs = event->peak_dbfs,
                          .gain_db = event->tuning.gain_db,
                          .snr_db = event->snr_db,
                          .is_truncated = event->is_truncated,
                          .findings = *findings};
    struct identity identity;
    for (const cJSON *message = messages ? messages->child : NULL; message; message = message->next)
        if (identity_from_message(&identity, message))
            burst_add_identity(&burst, &identity);
    if (burst.identity_count == 0 && is_wideband(event, findings->modulation)) {
        burst.kind = EMITTER_WIDEBAND;
        burst.findings = (struct findings){
            .modulation = findings_are_known(findings) ? MODULATION_NOISE : findings->modulation};
    } else if (findings->modulation != MODULATION_CHIRP && /* a slow one is measured in part */
               findings->carrier_hz != 0 && isfinite(findings->carrier_hz)) {
        burst.frequency_hz = findings->carrier_hz;
    }
    return burst;
}

double burst_end_s(const struct burst *burst)
{
    return burst->time_s + burst->duration_s;
}

double burst_level_db(const struct burst *burst)
{
    return burst->peak_dbfs - (isfinite(burst->gain_db) ? burst->gain_db : 0);
}

bool burst_is_doubtful(const struct burst *burst)
{
    return burst->is_truncated || burst->snr_db < weak_snr_db;
}

bool burst_is_clean(const struct burst *burst)
{
    return findings_are_known(&burst->findings) && !burst_is_doubtful(burst);
}

unsigned identity_hash(const void *identity)
{
    const struct identity *fields = identity;
    return g_str_hash(fields->model) * 31 + g_str_hash(fields->id);
}

int identity_equal(const void *a, const void *b)
{
    const struct identity *first = a, *second = b;
    return strcmp(first->model, second->model) == 0 && strcmp(first->id, second->id) == 0 &&
           strcmp(first->channel, second->channel) == 0;
}

/* ---- Comparing findings ---- */

bool findings_are_known(const struct findings *findings)
{
    return findings->modulation > MODULATION_UNKNOWN;
}

static bool is_same_width(double a_s, double b_s)
{
    return fabs(a_s - b_s) <= 0.1 * fmax(a_s, b_s) + width_bias_s;
}

/* Which widths occur depends on the data, so only the shorter list has to be in the other. */
static unsigned count_unmatched(const float *a_s, unsigned a_count, const float *b_s,
                                unsigned b_count)
{
    const float *few_s = a_count <= b_count ? a_s : b_s, *many_s = a_count <= b_count ? b_s : a_s;
    unsigned unmatched = 0;
    for (unsigned i = 0; i < MIN(a_count, b_count); i++) {
        bool is_found = false;
        for (unsigned j = 0; j < MAX(a_count, b_count) && !is_found; j++)
            is_found = is_same_width(few_s[i], many_s[j]);
        unmatched += !is_found;
    }
    return unmatched;
}

static enum likeness compare_widths(const struct findings *a, const struct findings *b)
{
    unsigned pulses = MIN(a->pulse_width_count, b->pulse_width_count),
             gaps = MIN(a->gap_width_count, b->gap_width_count);
    if (pulses == 0 || gaps == 0)
        return LIKENESS_SAME;
    unsigned unmatched =
        count_unmatched(a->pulse_widths_s, a->pulse_width_count, b->pulse_widths_s,
                        b->pulse_width_count) +
        count_unmatched(a->gap_widths_s, a->gap_width_count, b->gap_widths_s, b->gap_width_count);
    bool has_same_shortest = is_same_width(a->pulse_widths_s[0], b->pulse_widths_s[0]) &&
                             is_same_width(a->gap_widths_s[0], b->gap_widths_s[0]);
    bool has_other_coding = a->coding && b->coding && a->coding != b->coding;
    if (!has_same_shortest)
        return unmatched == 0 && !has_other_coding ? LIKENESS_SIMILAR : LIKENESS_DIFFERENT;
    /* Its other widths are runs of equal bits. */
    if (a->coding == CODING_NRZ && b->coding == CODING_NRZ)
        return LIKENESS_SAME_TIMING;
    if (3 * unmatched > pulses + gaps)
        return has_other_coding ? LIKENESS_DIFFERENT : LIKENESS_SIMILAR;
    return has_other_coding ? LIKENESS_SIMILAR : LIKENESS_SAME_TIMING;
}

static bool is_within(double a, double b, double share)
{
    return fabs(a - b) <= share * fmax(a, b);
}

static enum likeness compare_symbols(const struct findings *a, const struct findings *b)
{
    if (a->deviation_hz > 0 && b->deviation_hz > 0 &&
        !is_within(a->deviation_hz, b->deviation_hz, 0.25))
        return LIKENESS_DIFFERENT;
    if (a->symbol_rate_hz <= 0 || b->symbol_rate_hz <= 0)
        return LIKENESS_SAME;
    if (is_within(a->symbol_rate_hz, b->symbol_rate_hz, 0.07))
        return LIKENESS_SAME_TIMING;
    return LIKENESS_DIFFERENT;
}

static bool is_analogue(enum modulation_kind modulation)
{
    return modulation == MODULATION_AM || modulation == MODULATION_FM ||
           modulation == MODULATION_CARRIER;
}

enum likeness findings_compare(const struct findings *a, const struct findings *b)
{
    if (!findings_are_known(a) || !findings_are_known(b))
        return LIKENESS_UNKNOWN;
    /* A call in which nobody speaks is a carrier. */
    if (a->modulation != b->modulation)
        return is_analogue(a->modulation) && is_analogue(b->modulation) ? LIKENESS_SIMILAR
                                                                        : LIKENESS_DIFFERENT;
    if (a->modulation == MODULATION_OOK)
        return compare_widths(a, b);
    if (a->modulation == MODULATION_FSK || a->modulation == MODULATION_PSK)
        return compare_symbols(a, b);
    return LIKENESS_SAME;
}
