#include "features/capture/channel_file.h"

#include "base/iq_convert.h"

static const double usual_rate_hz = CHANNEL_FILE_USUAL_BANDWIDTH_HZ / CHANNEL_CUT_MAX_BANDWIDTH;
/* rtl_433 misses pulses under about -12 dBFS. */
static const double peak_level = 0.9;
static const double min_peak = 1e-9;

double channel_file_rate_hz(double bandwidth_hz, double input_rate_hz)
{
    double multiple = ceil(bandwidth_hz / CHANNEL_FILE_USUAL_BANDWIDTH_HZ);
    return fmin(multiple * usual_rate_hz, ceil(input_rate_hz - 0.5));
}

float channel_file_peak(const float complex *samples, size_t count)
{
    float peak = 0;
    for (size_t i = 0; i < count; i++) {
        float power =
            crealf(samples[i]) * crealf(samples[i]) + cimagf(samples[i]) * cimagf(samples[i]);
        peak = power > peak ? power : peak;
    }
    return sqrtf(peak);
}

double channel_file_scale(double peak)
{
    return fmax(peak, min_peak) / peak_level;
}

size_t channel_file_encode(const float complex *samples, size_t count, double scale, uint8_t *bytes)
{
    float complex block[1024];
    float gain = (float)(1 / scale);
    size_t clipped = 0;
    for (size_t done = 0; done < count; done += G_N_ELEMENTS(block)) {
        size_t length = MIN(count - done, G_N_ELEMENTS(block));
        for (size_t i = 0; i < length; i++) {
            block[i] = samples[done + i] * gain;
            clipped += fabsf(crealf(block[i])) > 1 || fabsf(cimagf(block[i])) > 1;
        }
        iq_to_cu8(IQ_CF32, block, length, bytes + 2 * done);
    }
    return clipped;
}

struct iq_capture_segment channel_file_segment(const struct ring_cut_request *request,
                                               const struct ring_cut_info *info, uint64_t first,
                                               uint64_t count)
{
    struct iq_tuning tuning = info->params.tuning;
    double start = (double)info->first_sample * request->rate_hz / tuning.sample_rate_hz;
    tuning.format = IQ_CU8;
    tuning.frequency_hz = request->centre_hz;
    tuning.sample_rate_hz = request->rate_hz;
    return (struct iq_capture_segment){.position = first,
                                       .count = count,
                                       .first_sample = (uint64_t)llround(start) + first,
                                       .time_s = info->time_s + (double)first / request->rate_hz,
                                       .tuning = tuning,
                                       .bandwidth_hz = info->bandwidth_hz};
}
