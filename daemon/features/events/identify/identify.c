/* Each test asks for the marks of its own modulation, and what passes none is unknown. */
#include "features/events/identify/identify.h"

#include "features/events/identify/analog.h"
#include "features/events/identify/envelope.h"
#include "features/events/identify/fsk.h"
#include "features/events/identify/line_code.h"
#include "features/events/identify/numeric.h"
#include "features/events/identify/psk.h"

/* The detector's times are this exact. */
#define EDGE_S 1.5e-3
#define AUDIO_WIDTH_HZ 7000.0
/* With more noise than this, over the signal's power, the tests would mistake it for modulation. */
#define MAX_NOISE 0.25

enum {
    MIN_SAMPLES = 32,
    MIN_KEYED_PULSES = 4,
    MAX_PACKETS = 24,
};

struct identify_needs identify_needs(double bandwidth_hz, double duration_s)
{
    /* The detector sees only the top of a weak signal, and the noise shows beside it. */
    double passband_hz = MAX(MIN(3 * bandwidth_hz, 1.3 * bandwidth_hz + 50e3), 24e3);
    double sample_rate_hz = 1.3 * passband_hz;
    double longest_s = CLAMP(IDENTIFY_MAX_SAMPLES / 2.5 / sample_rate_hz, 0.1, 3);
    return (struct identify_needs){
        .sample_rate_hz = sample_rate_hz,
        .passband_hz = passband_hz,
        .margin_s = MIN(0.01, longest_s / 20),
        .duration_s = MIN(duration_s, longest_s),
    };
}

/* One event, on its way through the tests. */
struct subject {
    const struct identify_input *input;
    size_t first, end; /* in the input */
    struct occupied_band band;
    struct baseband baseband;
    struct envelope envelope;
    bool is_retry; /* with another filter, for symbols only */
    struct findings findings;
};

/* The widest filter that leaves the signal this far over the noise. */
static double width_for_snr(const struct subject *subject, double snr_db)
{
    return subject->band.power / subject->band.noise_per_hz / pow(10, snr_db / 10) / 1.1;
}

static double choose_width(const struct subject *subject)
{
    const struct identify_input *input = subject->input;
    double own_hz = subject->band.width_hz;
    /* It gets sharper edges as far as the noise allows, within the band that it has to itself. */
    double sharp_hz = MIN(MIN(1.5 * own_hz, input->bandwidth_hz + 2e3), width_for_snr(subject, 14));
    double duration_s = (double)(subject->end - subject->first) / input->sample_rate_hz;
    double timed_hz = MIN(30 / duration_s, width_for_snr(subject, 15));
    return MAX(own_hz, MAX(sharp_hz, timed_hz));
}

static bool has_splatter(const struct occupied_band *band)
{
    return band->width_hz > 3.5 * band->core_hz;
}

/* Without the slopes at its ends. */
static struct baseband inside(const struct baseband *baseband, double first, double end)
{
    double slope = 1 + 0.01 * (end - first);
    return baseband_part(baseband, first + slope, end - slope);
}

/* Deeper ones than noise would make. */
static bool has_dips(const struct baseband *baseband)
{
    float level = quantile_of(baseband->amplitude, baseband->count, 0.5);
    float threshold = fmaxf(0.3F * level, 0.75F * level - 2.1F * sqrtf((float)baseband->noise));
    size_t dips = 0;
    for (size_t i = 0; i < baseband->count; i++)
        dips += baseband->amplitude[i] < threshold;
    return dips > 3 + baseband->count / 1000;
}

static bool try_psk(struct subject *subject, const struct baseband *part)
{
    return part->count >= MIN_SAMPLES && has_dips(part) &&
           psk_identify(part, &subject->band, &subject->findings);
}

static bool try_chirp(struct subject *subject, const struct baseband *part)
{
    if (!analog_is_chirp(part, &subject->band))
        return false;
    subject->findings.modulation = MODULATION_CHIRP;
    subject->findings.carrier_hz = part->center_hz;
    return true;
}

static void describe_ook(struct subject *subject, const struct line_code *code)
{
    struct findings *findings = &subject->findings;
    double rate_hz = subject->baseband.rate_hz;
    findings->modulation = MODULATION_OOK;
    findings->coding = code->coding;
    findings->carrier_hz = envelope_carrier_hz(&subject->envelope, &subject->baseband);
    findings->pulse_width_count =
        widths_list(&code->pulses, rate_hz, findings->pulse_widths_s, FINDINGS_MAX_WIDTHS);
    findings->gap_width_count =
        widths_list(&code->gaps, rate_hz, findings->gap_widths_s, FINDINGS_MAX_WIDTHS);
    line_code_write_flex(code, rate_hz, findings);
}

/* Speech needs a wider filter than its power suggests, since most of that is in the carrier. */
static struct findings try_analog(const struct subject *subject, double first, double end,
                                  bool is_tone)
{
    const struct identify_input *input = subject->input;
    struct findings findings = {.modulation = MODULATION_UNKNOWN};
    double wanted_hz = MAX(AUDIO_WIDTH_HZ, MIN(input->bandwidth_hz, 2 * subject->band.width_hz));
    double width_hz = MAX(subject->band.width_hz, MIN(wanted_hz, width_for_snr(subject, 12)));
    /* So narrow a filter would make a carrier of anything. */
    if (width_hz < 800 || subject->is_retry)
        return findings;
    struct baseband wide =
        baseband_extract(input, subject->first, subject->end, &subject->band, width_hz);
    double scale = wide.rate_hz / subject->baseband.rate_hz;
    struct baseband part = inside(&wide, (first + 1) * scale, (end - 1) * scale);
    enum modulation_kind kind = part.noise < MAX_NOISE
                                    ? analog_classify(&part, &subject->band, is_tone)
                                    : MODULATION_UNKNOWN;
    /* Weak keying looks like AM once the filter has rounded it. */
    if (kind != MODULATION_UNKNOWN && (kind != MODULATION_AM || width_hz > 0.5 * AUDIO_WIDTH_HZ))
        findings = (struct findings){.modulation = kind, .carrier_hz = analog_carrier_hz(&part)};
    baseband_clear(&wide);
    return findings;
}

/* True if that settles it, perhaps as unknown. */
static bool try_digital(struct subject *subject, const struct baseband *part)
{
    if (part->count < MIN_SAMPLES)
        return false;
    if (try_chirp(subject, part) || try_psk(subject, part))
        return true;
    if (!subject->is_retry && analog_is_noise(part)) {
        subject->findings.modulation = MODULATION_NOISE;
        return true;
    }
    /* Hard limiting gives PSK a constant amplitude, and then it would pass for FSK. */
    if (part->noise > MAX_NOISE || (subject->is_retry && has_splatter(&subject->band)))
        return true;
    return !analog_is_modem(part, &subject->band) &&
           fsk_identify(part, &subject->band, &subject->findings) != FSK_NO;
}

static void identify_unbroken(struct subject *subject, double first, double end, bool is_tone)
{
    struct baseband part = inside(&subject->baseband, first, end);
    /* The search for symbols is the costly part, and a steady phase rules them out. */
    bool is_narrow = subject->band.core_hz < 0.15 * AUDIO_WIDTH_HZ;
    struct findings analog = {0};
    if (is_narrow)
        analog = try_analog(subject, first, end, is_tone);
    if (analog.modulation == MODULATION_AM || analog.modulation == MODULATION_CARRIER ||
        !try_digital(subject, &part))
        subject->findings = is_narrow ? analog : try_analog(subject, first, end, is_tone);
}

static size_t longest_pulse(const struct pulses *pulses)
{
    size_t longest = 0;
    for (size_t i = 1; i < pulses->count; i++)
        if (pulse_width(pulses, i) > pulse_width(pulses, longest))
            longest = i;
    return longest;
}

/* Packets with pauses between them are pulses too, but far longer than their bandwidth needs. */
static bool try_packets(struct subject *subject, double first, double end, bool has_code)
{
    struct baseband part = inside(&subject->baseband, first, end);
    if (part.count < MIN_SAMPLES || (end - first) / part.rate_hz * subject->band.core_hz < 8)
        return false;
    if (has_code && subject->envelope.pulses.count > MAX_PACKETS)
        return false;
    if (try_psk(subject, &part) ||
        fsk_identify(&part, &subject->band, &subject->findings) == FSK_YES)
        return true;
    if (has_code)
        return false;
    if (analog_is_noise(&part))
        subject->findings.modulation = MODULATION_NOISE;
    return subject->findings.modulation == MODULATION_NOISE || try_chirp(subject, &part);
}

/* Deep AM with a tone or two swings without a pause for longer than any message lasts. */
static bool is_like_tone(const struct envelope *envelope, const struct line_code *code)
{
    const struct pulses *pulses = &envelope->pulses;
    return pulses->count > 150 && envelope->blur > 0.2 && fabs(envelope->off_share - 0.5) < 0.12 &&
           pulses_short_width(pulses) > 0.1e-3 * pulses->rate_hz &&
           code->gaps.means[code->gaps.count - 1] < 4 * pulses_short_width(pulses) &&
           (code->is_periodic || envelope->blur > 0.3) && code->coding != CODING_MANCHESTER;
}

/* Sparks are as short as their bandwidth allows, and far apart. */
static bool is_impulsive(const struct subject *subject)
{
    const struct pulses *pulses = &subject->envelope.pulses;
    return subject->envelope.off_share > 0.96 &&
           pulses_short_width(pulses) < 10e-6 * pulses->rate_hz + 3.5;
}

static void identify_subject(struct subject *subject)
{
    const struct envelope *envelope = &subject->envelope;
    const struct pulses *pulses = &envelope->pulses;
    struct line_code code = line_code_find(pulses);
    bool is_sharp =
        envelope->blur < 0.3 && envelope->off_level < 0.55 && code.pulses.stray_share < 0.3;
    /* Soft keying is believed only with a code. */
    bool is_soft = envelope->blur < 0.75 && envelope->off_level < 0.4 &&
                   envelope->off_share > 0.25 && code.coding != CODING_NONE &&
                   !envelope_has_reversals(envelope, &subject->baseband);
    bool is_tone = is_like_tone(envelope, &code);
    if (pulses->count == 0 || is_tone || !(is_sharp || is_soft)) {
        identify_unbroken(subject, envelope->first, envelope->end, is_tone || code.is_periodic);
        return;
    }
    size_t longest = longest_pulse(pulses);
    double first = pulses->rises[longest], end = pulses->falls[longest];
    struct baseband whole = inside(&subject->baseband, envelope->first, envelope->end);
    if (pulses->count < MIN_KEYED_PULSES)
        identify_unbroken(subject, first, end, false);
    else if (is_impulsive(subject))
        subject->findings.modulation = MODULATION_NOISE;
    else if (!(envelope->off_share < 0.3 && try_psk(subject, &whole)) &&
             !try_packets(subject, first, end, code.coding != CODING_NONE))
        describe_ook(subject, &code);
}

static bool extract(struct subject *subject, double width_hz)
{
    subject->baseband =
        baseband_extract(subject->input, subject->first, subject->end, &subject->band, width_hz);
    if (subject->baseband.count < MIN_SAMPLES / 2)
        return false;
    envelope_measure(&subject->baseband, &subject->envelope);
    return true;
}

/* The sidebands of sparse pulses sink into the noise of a mean spectrum, though each pulse stands
 * well over it. */
static void sharpen_keying(struct subject *subject, double width_hz)
{
    const struct envelope *envelope = &subject->envelope;
    if (envelope->blur < 0.25 || envelope->blur > 1.2 || envelope->off_share < 0.4)
        return;
    g_autofree struct subject *wider = g_memdup2(subject, sizeof *subject);
    if (extract(wider, 1.7 * width_hz) && wider->envelope.blur < envelope->blur) {
        baseband_clear(&subject->baseband);
        *subject = *wider;
    } else {
        baseband_clear(&wider->baseband);
    }
}

static void identify_within(struct subject *subject, double width_hz)
{
    if (extract(subject, width_hz)) {
        sharpen_keying(subject, width_hz);
        identify_subject(subject);
    }
    baseband_clear(&subject->baseband);
}

/* The clock of a well-shaped signal lies in the skirts of its spectrum. Those of an overloaded one
 * are only splatter. */
static struct findings retry(struct subject *subject, double width_hz)
{
    const struct occupied_band *band = &subject->band;
    width_hz = has_splatter(band) ? 1.5 * band->core_hz : 1.5 * width_hz;
    if (has_splatter(band))
        subject->band.center_hz = band->centroid_hz;
    if (width_hz > width_for_snr(subject, 10))
        return subject->findings;
    subject->is_retry = true;
    subject->end = MIN(subject->end, subject->first + IDENTIFY_MAX_SAMPLES / 8);
    identify_within(subject, width_hz);
    return subject->findings;
}

static size_t sample_at(const struct identify_input *input, double time_s)
{
    double sample = time_s * input->sample_rate_hz;
    return sample > 0 ? (size_t)MIN(sample, (double)input->count) : 0;
}

static bool is_finite(const struct identify_input *input)
{
    float power = 0;
    for (size_t i = 0; i < input->count; i++)
        power += power_of(input->samples[i]);
    return isfinite(power);
}

struct findings identify(const struct identify_input *input)
{
    struct identify_input bounded = *input;
    bounded.count = MIN(input->count, IDENTIFY_MAX_SAMPLES);
    g_autofree struct subject *subject = g_new0(struct subject, 1);
    subject->input = &bounded;
    subject->first = sample_at(&bounded, input->start_s - EDGE_S);
    subject->end = sample_at(&bounded, input->start_s + input->duration_s + EDGE_S);
    subject->findings = (struct findings){.modulation = MODULATION_UNKNOWN};
    if (subject->end < subject->first + MIN_SAMPLES || !is_finite(&bounded) ||
        !occupied_band_measure(&bounded, subject->first, subject->end, &subject->band))
        return subject->findings;
    double width_hz = choose_width(subject);
    identify_within(subject, width_hz);
    struct findings first = subject->findings;
    if (first.modulation == MODULATION_UNKNOWN)
        return retry(subject, width_hz);
    /* The distortion of overloaded PSK beats with it, which can look like two tones. */
    if (first.modulation == MODULATION_FSK && has_splatter(&subject->band) &&
        retry(subject, width_hz).modulation == MODULATION_PSK)
        return subject->findings;
    return first;
}
