#include "features/events/identify/widths.h"

#include <string.h>

#include "features/events/identify/numeric.h"

/* The histogram is logarithmic, since timing errors grow with the width. */
#define BINS_PER_E 40.0

enum {
    BINS = 480,
    KERNEL_REACH = 6,
};

static int bin_of(float width)
{
    int bin = (int)(BINS_PER_E * logf(fmaxf(width, 0.5F) * 2));
    return MIN(bin + KERNEL_REACH, BINS - KERNEL_REACH - 1);
}

/* Numbers the hills of the histogram. A shallow dip does not part two. */
static void label_hills(const float *histogram, uint8_t *labels)
{
    uint8_t label = 0;
    int peak = 0, valley = 0;
    for (int i = 0; i < BINS; i++) {
        if (histogram[valley] < 0.6F * fminf(histogram[peak], histogram[i]) &&
            label + 1 < MAX_WIDTH_CLASSES) {
            memset(labels + valley, ++label, (size_t)(i - valley));
            peak = valley = i;
        } else if (histogram[i] >= histogram[peak]) {
            peak = valley = i;
        } else if (histogram[i] < histogram[valley]) {
            valley = i;
        }
        labels[i] = label;
    }
}

struct width_classes widths_classify(const float *widths, size_t count, double min_ratio,
                                     uint8_t *classes)
{
    static const float kernel[KERNEL_REACH + 1] = {1, 0.9F, 0.66F, 0.39F, 0.19F, 0.07F, 0.02F};
    float histogram[BINS] = {0};
    for (size_t i = 0; i < count; i++)
        for (int k = -KERNEL_REACH, bin = bin_of(widths[i]); k <= KERNEL_REACH; k++)
            histogram[bin + k] += kernel[ABS(k)];
    uint8_t labels[BINS];
    label_hills(histogram, labels);

    double sums[MAX_WIDTH_CLASSES] = {0};
    int members[MAX_WIDTH_CLASSES] = {0};
    for (size_t i = 0; i < count; i++) {
        classes[i] = labels[bin_of(widths[i])];
        sums[classes[i]] += widths[i];
        members[classes[i]]++;
    }
    struct width_classes result = {0};
    uint8_t merged[MAX_WIDTH_CLASSES] = {0};
    for (int hill = 0; hill < MAX_WIDTH_CLASSES; hill++) {
        if (members[hill] == 0)
            continue;
        int last = result.count - 1;
        if (last < 0 || sums[hill] / members[hill] > min_ratio * result.means[last])
            last = result.count++;
        result.means[last] = (result.means[last] * result.members[last] + sums[hill]) /
                             (result.members[last] + members[hill]);
        result.members[last] += members[hill];
        merged[hill] = (uint8_t)last;
    }
    for (size_t i = 0; i < count; i++) {
        classes[i] = merged[classes[i]];
        double mean = result.means[classes[i]];
        result.stray_share += (fabs(widths[i] - mean) > 0.2 * mean + 0.4) / (double)count;
    }
    return result;
}

uint8_t widths_list(const struct width_classes *classes, double rate_hz, float *widths_s, int room)
{
    uint8_t listed = 0;
    for (int i = 0; i < classes->count; i++) {
        int rank = 0;
        for (int k = 0; k < classes->count; k++)
            rank += classes->members[k] > classes->members[i] ||
                    (classes->members[k] == classes->members[i] && k < i);
        if (rank < room)
            widths_s[listed++] = (float)(classes->means[i] / rate_hz);
    }
    return listed;
}
