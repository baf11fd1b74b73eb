#include "features/events/identify/identify.h"

#include <glib.h>

struct identify_needs identify_needs(double bandwidth_hz, double duration_s)
{
    /* The detector sees only the top of a weak signal, and keying needs its sidebands. */
    double passband_hz = MAX(3 * bandwidth_hz, 24e3);
    double sample_rate_hz = 1.3 * passband_hz;
    double longest_s = MIN(IDENTIFY_MAX_SAMPLES / 2.5 / sample_rate_hz, 3);
    return (struct identify_needs){
        .sample_rate_hz = sample_rate_hz,
        .passband_hz = passband_hz,
        .margin_s = MIN(0.01, longest_s / 10),
        .duration_s = MIN(duration_s, longest_s),
    };
}

struct findings identify(const struct identify_input *input G_GNUC_UNUSED)
{
    return (struct findings){.modulation = MODULATION_UNKNOWN};
}
