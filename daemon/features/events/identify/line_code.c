#include "features/events/identify/line_code.h"

#include <string.h>

#include "features/events/identify/numeric.h"

#define DISTINCT_RATIO 1.22
/* Devices keep the widths of two symbols further apart than this. What is closer is one symbol,
 * cut short by an oscillator that starts slowly after a long gap. */
#define SYMBOL_RATIO 1.36

enum {
    MIN_PULSES = 6,
    /* Of more equal pulses and gaps in a row, such as a preamble's, the rest tell nothing. */
    MAX_REPEATS = 3,
    MAX_RUN_BITS = 12,
};

/* The pulses that tell codes apart, each with the gaps around it. */
struct train {
    int count;
    struct element {
        float pulse, gap;
        uint8_t pulse_class, gap_class, class_before;
        bool is_first; /* of a message */
    } elements[MAX_PULSES];
    struct width_classes pulses, gaps; /* with the members that remain */
    struct width_classes all_pulses;
};

static bool is_same(const struct element *a, const struct element *b)
{
    return a->pulse_class == b->pulse_class && a->gap_class == b->gap_class;
}

/* A message may open with a leader, or with a preamble and a sync, in widths that its bits do not
 * use. Returns the first element after those. */
static int skip_header(const struct element *elements, int count, int first)
{
    int end = first + 1;
    while (end < count && is_same(&elements[end], &elements[first]))
        end++;
    return end - first >= 3 ? end + 1 : first + 1;
}

static void keep_telling_elements(struct train *train, double parting_gap)
{
    int count = train->count, kept = 0, repeats = 0;
    struct element *elements = train->elements;
    memset(train->pulses.members, 0, sizeof train->pulses.members);
    memset(train->gaps.members, 0, sizeof train->gaps.members);
    for (int i = skip_header(elements, count, 0), run = 0; i < count; i++, run++) {
        struct element element = elements[i];
        element.is_first = run == 0;
        repeats = run > 0 && is_same(&element, &elements[kept - 1]) ? repeats + 1 : 0;
        if (repeats < MAX_REPEATS) {
            elements[kept++] = element;
            train->pulses.members[element.pulse_class]++;
            train->gaps.members[element.gap_class]++;
        }
        if (element.gap > parting_gap && run >= 16 && i + 1 < count) {
            i = skip_header(elements, count, i + 1) - 1;
            run = -1;
        }
    }
    train->count = kept;
}

static void build_train(const struct pulses *pulses, struct line_code *code, struct train *train)
{
    float widths[MAX_PULSES] = {0}, gaps[MAX_PULSES] = {0};
    uint8_t pulse_classes[MAX_PULSES], gap_classes[MAX_PULSES];
    /* The end of the cut may have shortened the last pulse, so it is left out. */
    size_t count = pulses->count - 1;
    for (size_t i = 0; i < count; i++) {
        widths[i] = pulse_width(pulses, i);
        gaps[i] = gap_width(pulses, i);
    }
    code->pulses = widths_classify(widths, count, DISTINCT_RATIO, pulse_classes);
    code->gaps = widths_classify(gaps, count, DISTINCT_RATIO, gap_classes);
    train->pulses = train->all_pulses = widths_classify(widths, count, SYMBOL_RATIO, pulse_classes);
    train->gaps = widths_classify(gaps, count, SYMBOL_RATIO, gap_classes);
    train->count = (int)count;
    for (size_t i = 0; i < count; i++)
        train->elements[i] = (struct element){.pulse = widths[i],
                                              .gap = gaps[i],
                                              .pulse_class = pulse_classes[i],
                                              .gap_class = gap_classes[i],
                                              .class_before = gap_classes[i ? i - 1 : 0]};
    keep_telling_elements(train, 1.7 * quantile_of(gaps, count, 0.88));
}

/* The commonest class but for two, or -1. */
static int commonest(const struct width_classes *classes, int except, int also_except)
{
    int best = -1;
    for (int i = 0; i < classes->count; i++)
        if (i != except && i != also_except && classes->members[i] > 0 &&
            (best < 0 || classes->members[i] > classes->members[best]))
            best = i;
    return best;
}

static bool is_near(double a, double b, double tolerance)
{
    return fabs(a - b) <= tolerance * MAX(a, b);
}

/* The one gap that goes with a class of pulses, or 0 if there are several. Gaps over `limit` part
 * the messages. */
static double gap_of(const struct train *train, int pulse_class, bool is_before, double limit)
{
    int counts[MAX_WIDTH_CLASSES] = {0}, all = 0, parting = 0, best = 0;
    for (int i = 0; i < train->count; i++) {
        const struct element *element = &train->elements[i];
        int gap_class = is_before ? element->class_before : element->gap_class;
        if (element->pulse_class != pulse_class || (is_before && element->is_first))
            continue;
        if (train->gaps.means[gap_class] > limit) {
            parting++;
            continue;
        }
        all++;
        if (++counts[gap_class] > counts[best])
            best = gap_class;
    }
    bool is_one = all >= 2 && counts[best] >= 0.85 * all && parting <= 1 + train->count / 7;
    return is_one ? train->gaps.means[best] : 0;
}

/* Two pulses, whose gaps follow from them: to fill a period, or fixed, or as long as the pulse. */
static bool is_pwm(const struct train *train, struct line_code *code)
{
    const struct width_classes *pulses = &train->pulses;
    int first = commonest(pulses, -1, -1), second = commonest(pulses, first, -1);
    if (second < 0)
        return false;
    int third = commonest(&train->all_pulses, first, second);
    int both = pulses->members[first] + pulses->members[second];
    double narrow = pulses->means[MIN(first, second)], wide = pulses->means[MAX(first, second)];
    double usual_gap = train->gaps.means[commonest(&train->gaps, -1, -1)];
    double limit = MAX(1.25 * (narrow + wide), 1.6 * usual_gap);
    for (int is_before = 0; is_before < 2 && both >= 0.7 * train->count; is_before++) {
        double narrow_gap = gap_of(train, MIN(first, second), is_before, limit);
        double wide_gap = gap_of(train, MAX(first, second), is_before, limit);
        if (narrow_gap == 0 || wide_gap == 0)
            continue;
        bool is_filled = is_near(narrow + narrow_gap, wide + wide_gap, 0.15);
        if (!is_filled && pulses->members[second] < MAX(0.12 * both, 3))
            continue;
        code->short_width = narrow;
        code->long_width = wide;
        code->sync_width = third < 0 ? 0 : pulses->means[third];
        code->longest_gap = MAX(narrow_gap, wide_gap);
        return true;
    }
    return false;
}

static bool has_one_pulse(const struct train *train)
{
    return train->pulses.members[commonest(&train->pulses, -1, -1)] >= 0.88 * train->count;
}

/* The shortest period is the one that slow edges falsify most. */
static double refine_period(const struct train *train, double period)
{
    double time = period, bits = 1;
    for (int i = 0; i < train->count; i++) {
        double length = train->elements[i].pulse + train->elements[i].gap;
        if (length < 3.5 * period) {
            time += length;
            bits += MAX(round(length / period), 1);
        }
    }
    return time / bits;
}

/* One pulse, at whole numbers of a period. Two of those numbers alone would be PPM. */
static bool is_return_to_zero(const struct train *train, struct line_code *code)
{
    int pulse_class = commonest(&train->pulses, -1, -1), shortest = 0;
    while (shortest + 1 < train->gaps.count &&
           train->gaps.members[shortest] < MAX(0.05 * train->count, 2))
        shortest++;
    double pulse = train->pulses.means[pulse_class];
    double period = refine_period(train, pulse + train->gaps.means[shortest]);
    int counts[MAX_RUN_BITS + 1] = {0}, fitting = 0, strays = 0, kinds = 0, longest = 0;
    double time = 0, bits = 0;
    for (int i = 0; i < train->count; i++) {
        double periods = (train->elements[i].pulse + train->elements[i].gap) / period;
        int whole = (int)MIN(round(periods), MAX_RUN_BITS + 1);
        if (whole > MAX_RUN_BITS)
            continue;
        if (whole < 1 || fabs(periods - whole) > 0.08 + 0.035 * whole) {
            strays++;
            continue;
        }
        kinds += counts[whole]++ == 0;
        fitting++;
        longest = MAX(longest, whole);
        time += periods * period;
        bits += whole;
    }
    int longer = fitting - counts[1] - counts[2];
    /* One or two longer gaps could be the syncs of PPM, and three periods seldom are. */
    double needed = counts[3] ? (kinds > 3 ? 0 : 0.07) : (kinds > 3 ? 0.17 : 1);
    if (strays > 0.13 * fitting || counts[2] == 0 || longer < MAX(needed * fitting, 2))
        return false;
    code->short_width = pulse;
    code->long_width = time / bits;
    code->longest_gap = longest * period;
    return true;
}

static bool is_ppm(const struct train *train, struct line_code *code)
{
    const struct width_classes *gaps = &train->gaps;
    int first = commonest(gaps, -1, -1), second = commonest(gaps, first, -1);
    if (second < 0 || gaps->members[second] < 2 ||
        gaps->members[first] + gaps->members[second] < 0.7 * train->count)
        return false;
    code->short_width = gaps->means[MIN(first, second)];
    code->long_width = code->longest_gap = gaps->means[MAX(first, second)];
    return code->long_width < 8 * code->short_width;
}

/* Pulses and gaps as whole numbers of one unit. Slow edges lengthen each pulse by `skew`, and
 * shorten each gap by as much. */
struct grid_fit {
    double unit, skew;
    int counts[MAX_RUN_BITS + 1]; /* of each length; [0] has those that fit none */
    int longest;
    int wide_pulses;
    int even, odd; /* numbers of single units between two doubles */
};

static double shortest_common(const struct width_classes *classes, int total)
{
    int i = 0;
    while (i + 1 < classes->count && classes->members[i] < 0.12 * total)
        i++;
    return classes->means[i];
}

static struct grid_fit fit_grid(const struct train *train, double unit, double skew)
{
    struct grid_fit fit = {.skew = skew};
    double time = 0, units = 0;
    for (int i = 0, singles = -1; i < 2 * train->count; i++) {
        const struct element *element = &train->elements[i / 2];
        double width = i % 2 ? element->gap + skew : element->pulse - skew;
        int whole = (int)CLAMP(round(width / unit), 0, MAX_RUN_BITS + 1);
        if (whole > MAX_RUN_BITS || (element->is_first && i % 2 == 0))
            singles = -1;
        if (whole > MAX_RUN_BITS)
            continue;
        if (fabs(width / unit - whole) > 0.27 + 0.02 * whole)
            whole = 0;
        fit.counts[whole]++;
        fit.wide_pulses += i % 2 == 0 && whole > 1;
        fit.longest = MAX(fit.longest, whole);
        time += whole ? width : 0;
        units += whole;
        if (whole == 2 && singles >= 0)
            *(singles % 2 ? &fit.odd : &fit.even) += 1;
        singles = whole == 2 ? 0 : whole == 1 && singles >= 0 ? singles + 1 : -1;
    }
    fit.unit = units > 0 ? time / units : unit;
    return fit;
}

/* Manchester or NRZ, either of which has pulses of several widths. */
static enum coding find_on_grid(const struct train *train, struct line_code *code)
{
    double pulse = shortest_common(&train->pulses, train->count);
    double gap = shortest_common(&train->gaps, train->count);
    struct grid_fit fit = fit_grid(train, (pulse + gap) / 2, (pulse - gap) / 2);
    fit = fit_grid(train, fit.unit, fit.skew);
    int longer = 0;
    for (int length = 3; length <= MAX_RUN_BITS; length++)
        longer += fit.counts[length];
    if (fabs(fit.skew) > 0.55 * fit.unit || fit.counts[0] > 0.25 * train->count)
        return CODING_NONE;
    code->short_width = code->long_width = fit.unit;
    /* In Manchester and biphase codes, single half bits come in pairs. */
    double syncs = (fit.even >= 8 && fit.odd == 0 ? 0.6 : 0.34) * fit.counts[2];
    if (fit.even >= 4 && fit.odd <= 0.15 * fit.even && longer <= syncs) {
        code->longest_gap = 2 * fit.unit;
        return CODING_MANCHESTER;
    }
    code->longest_gap = fit.longest * fit.unit;
    return longer + fit.odd >= 2 && fit.counts[2] > 0 && fit.wide_pulses >= 2 ? CODING_NRZ
                                                                              : CODING_NONE;
}

static enum coding find_coding(const struct train *train, struct line_code *code)
{
    struct line_code on_grid = *code;
    enum coding coding = find_on_grid(train, &on_grid);
    if (coding != CODING_MANCHESTER) {
        if (is_pwm(train, code))
            return CODING_PWM;
        if (has_one_pulse(train) && is_return_to_zero(train, code))
            return CODING_NRZ;
        if (has_one_pulse(train) && is_ppm(train, code))
            return CODING_PPM;
    }
    *code = on_grid;
    return coding;
}

static bool is_uniform(const struct width_classes *classes, size_t count)
{
    return classes->members[commonest(classes, -1, -1)] >= 0.93 * (double)count - 1;
}

struct line_code line_code_find(const struct pulses *pulses)
{
    struct line_code code = {0};
    if (pulses->count < 2)
        return code;
    g_autofree struct train *train = g_new(struct train, 1);
    build_train(pulses, &code, train);
    code.is_periodic =
        is_uniform(&code.pulses, pulses->count - 1) && is_uniform(&code.gaps, pulses->count - 1);
    if (train->count >= MIN_PULSES && code.pulses.stray_share + code.gaps.stray_share < 0.35)
        code.coding = find_coding(train, &code);
    return code;
}
