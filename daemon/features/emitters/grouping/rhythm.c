#include "features/emitters/grouping/rhythm.h"

#include <glib.h>
#include <math.h>

enum {
    MAX_MISSES = 6,      /* in a row, within a train */
    MAX_INTERLEAVED = 8, /* trains that can be told apart */
    SEEDS = 16,          /* the latest times, from which trains are tried */
};

static const double least_jitter_s = 0.002;
static const double clock_error = 3e-5; /* between two crystals, as their temperatures change */
static const double hit_chance = 0.8;

struct slot rhythm_place(const struct rhythm *rhythm, double time_s, double early_s, double late_s)
{
    double period_s = rhythm->period_s;
    if (period_s <= 0)
        return (struct slot){SLOT_UNKNOWN};
    double number = round((time_s - rhythm->anchor_s) / period_s), steps = fmax(fabs(number), 1);
    double period_error_s =
        rhythm->jitter_s / sqrt(fmin(rhythm->slots, 16)) + clock_error * period_s;
    struct slot slot = {.number = number,
                        .error_s = time_s - rhythm->anchor_s - number * period_s,
                        .sigma_s = hypot(sqrt(steps) * rhythm->jitter_s, steps * period_error_s),
                        .density = 1 / period_s};
    double window_s = fmin(4 * slot.sigma_s, 0.35 * period_s);
    if (steps > 3 && 4 * slot.sigma_s > window_s)
        return slot;
    double margin_s = fmin(3 * window_s, fmax(window_s, 0.1 * period_s));
    early_s = fmin(early_s, period_s / 4) + margin_s;
    late_s = fmin(late_s, period_s / 4) + margin_s;
    slot.fit = fabs(slot.error_s) <= window_s                       ? SLOT_HIT
               : slot.error_s >= -early_s && slot.error_s <= late_s ? SLOT_NEAR
                                                                    : SLOT_MISSED;
    slot.density = fmax(rhythm->stray_share, 0.005) / period_s;
    if (slot.fit != SLOT_MISSED)
        slot.density += 0.1 / (early_s + late_s) +
                        0.32 / slot.sigma_s * exp(-0.5 * pow(slot.error_s / slot.sigma_s, 2));
    return slot;
}

void rhythm_follow(struct rhythm *rhythm, const struct slot *slot, double time_s)
{
    /* An unsteady clock's phase is soon lost, and tells no twins apart. */
    if (slot->fit == SLOT_UNKNOWN && rhythm->jitter_s > 0.01 * rhythm->period_s)
        rhythm->anchor_s = time_s;
    if (slot->fit == SLOT_UNKNOWN)
        return;
    rhythm->stray_share += ((slot->fit == SLOT_MISSED) - rhythm->stray_share) / 16;
    if (slot->fit == SLOT_NEAR && fabs(slot->error_s) < 12 * slot->sigma_s)
        rhythm->jitter_s = fmin(1.15 * rhythm->jitter_s, 0.15 * rhythm->period_s);
    if (slot->fit != SLOT_HIT || slot->number < 1)
        return;
    double steps = slot->number;
    rhythm->slots += steps;
    /* A steady clock is followed as it drifts, and an unsteady one is averaged. */
    double memory =
        rhythm->jitter_s < 0.01 * rhythm->period_s ? fmax(1800 / rhythm->period_s, 10) : 200;
    rhythm->period_s += slot->error_s / fmax(fmin(rhythm->slots, memory), steps);
    double variance = pow(rhythm->jitter_s, 2);
    variance += (pow(slot->error_s, 2) / steps - variance) / fmin(rhythm->slots + 2, 24);
    rhythm->jitter_s = fmax(sqrt(variance), least_jitter_s);
    /* A long gap may be the receiver's own. */
    double misses = steps <= 2 * MAX_MISSES ? steps - 1 : 0;
    rhythm->miss_share += (misses - (misses + 1) * rhythm->miss_share) / 64;
    rhythm->anchor_s = time_s;
}

void rhythm_lose_phase(struct rhythm *rhythm, double time_s)
{
    if (rhythm->anchor_s > time_s)
        rhythm->anchor_s = time_s - rhythm->period_s / clock_error;
}

bool rhythm_is_sharp(const struct rhythm *rhythm, const struct slot *slot)
{
    return rhythm->slots >= 3 && slot->sigma_s < 0.02 * rhythm->period_s;
}

bool rhythm_divides(const struct rhythm *rhythm, double interval_s, double most)
{
    double steps = rhythm->period_s > 0 ? round(interval_s / rhythm->period_s) : 0;
    return steps >= 1 && steps <= most &&
           fabs(interval_s - steps * rhythm->period_s) <=
               0.005 * interval_s + 3 * sqrt(steps) * rhythm->jitter_s;
}

/* ---- Finding ---- */

struct walk {
    const double *times_s;
    int count;
    double tolerance_s, period_s;
    int first, last; /* indices */
    unsigned hits, slots;
    uint32_t members;
    double squared_errors, gap_factor;
};

/* Extends the train by its next time in one direction. */
static bool step(struct walk *walk, int direction)
{
    int *end = direction > 0 ? &walk->last : &walk->first;
    int found = -1;
    double found_steps = 0, found_error_s = 0;
    for (int i = *end + direction; i >= 0 && i < walk->count; i += direction) {
        double interval_s = fabs(walk->times_s[i] - walk->times_s[*end]);
        double steps = floor(interval_s / walk->period_s + 0.5);
        double error_s = fabs(interval_s - steps * walk->period_s);
        if (steps > MAX_MISSES + 1 || (found >= 0 && steps > found_steps))
            break;
        if (steps >= 1 && error_s <= walk->tolerance_s * sqrt(steps) &&
            (found < 0 || error_s < found_error_s)) {
            found = i;
            found_steps = steps;
            found_error_s = error_s;
        }
    }
    if (found < 0)
        return false;
    *end = found;
    walk->members |= 1U << found;
    walk->hits++;
    walk->slots += (unsigned)found_steps;
    walk->squared_errors += found_error_s * found_error_s / found_steps;
    walk->gap_factor *= found_steps;
    walk->period_s = (walk->times_s[walk->last] - walk->times_s[walk->first]) / walk->slots;
    return true;
}

/* A few errors may be small by chance. */
static double jitter_s(const struct walk *walk)
{
    return sqrt((walk->squared_errors + pow(walk->tolerance_s, 2) / 2) / (walk->hits + 1));
}

/* The two times that it started from fit any period, and so are no evidence. */
static double log_odds(const struct walk *walk)
{
    double per_s = (walk->last - walk->first) / (walk->period_s * walk->slots);
    double density = 1 / (sqrt(2 * G_PI * G_E) * jitter_s(walk)); /* a normal error's, on average */
    return walk->hits * log(hit_chance * density / per_s) - log(walk->gap_factor) / 2 +
           (walk->slots - walk->hits - 1) * log(1 - hit_chance);
}

static struct train to_train(const struct walk *walk, double odds)
{
    double misses = walk->slots - walk->hits - 1;

    unsigned count = walk->hits + 2;
    double tried = count == (unsigned)walk->count ? 1 : 5.0 * (walk->count - 2) * walk->count;
    return (struct train){{.period_s = walk->period_s,
                           .anchor_s = walk->times_s[walk->last],
                           .jitter_s = fmax(jitter_s(walk), least_jitter_s),
                           .slots = walk->slots,
                           .miss_share = (misses + 0.2) / (walk->slots + 2)},
                          walk->members,
                          count,
                          walk->times_s[walk->first],
                          odds - log(tried)};
}

static struct train find_best(const double *times_s, unsigned count, double resolution_s,
                              double shortest_s, double longest_s)
{
    static const double tolerances[] = {0.001, 0.005, 0.02, 0.06, 0.18}; /* of the period */
    struct train best = {0};
    for (int i = MAX((int)count - SEEDS, 0); i < (int)count; i++) {
        for (int j = i + 1; j < (int)count && j <= i + MAX_INTERLEAVED; j++) {
            double period_s = times_s[j] - times_s[i];
            for (size_t t = 0;
                 t < G_N_ELEMENTS(tolerances) && period_s > shortest_s && period_s < longest_s;
                 t++) {
                struct walk walk = {.times_s = times_s,
                                    .count = (int)count,
                                    .tolerance_s = tolerances[t] * period_s + 0.005 + resolution_s,
                                    .period_s = period_s,
                                    .first = i,
                                    .last = j,
                                    .slots = 1,
                                    .members = 1U << i | 1U << j,
                                    .gap_factor = 1};
                while (step(&walk, 1) || step(&walk, -1))
                    continue;
                struct train train = walk.hits ? to_train(&walk, log_odds(&walk)) : best;
                if (train.evidence > best.evidence)
                    best = train;
            }
        }
    }
    return best;
}

static double count_misses(const struct train *train)
{
    return train->rhythm.slots + 1 - train->count;
}

/* Two devices can share a grid, as periods of 4 s and 6 s share one of 2 s. Its misses are then no
 * chance, and two slower trains have far fewer. */
struct train rhythm_find(const double *times_s, unsigned count, double resolution_s,
                         double longest_s)
{
    struct train best = find_best(times_s, count, resolution_s, 0.5, longest_s);
    if (best.count < 6 || count_misses(&best) < 4)
        return best;
    double shortest_s = 1.4 * best.rhythm.period_s, rest_s[RHYTHM_MAX_TIMES] = {0};
    struct train first = find_best(times_s, count, resolution_s, shortest_s, INFINITY);
    unsigned rest = 0;
    for (unsigned i = 0; i < count; i++)
        if ((best.members & ~first.members) >> i & 1)
            rest_s[rest++] = times_s[i];
    struct train second = find_best(rest_s, rest, resolution_s, shortest_s, INFINITY);
    bool is_two =
        first.count > 0 && second.count >= 0.9 * rest && second.count > 0 &&
        count_misses(&first) + count_misses(&second) <= count_misses(&best) / 4 &&
        best.rhythm.period_s * (1 / first.rhythm.period_s + 1 / second.rhythm.period_s) < 0.9;
    first.evidence = best.evidence;
    return is_two ? first : best;
}
