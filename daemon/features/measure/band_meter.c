#include "features/measure/band_meter.h"

#include <math.h>
#include <stddef.h>

#include "features/measure/channel_power.h"

void band_meter_add(struct band_meter *meter, const struct frame *frame, double now_s)
{
    const struct frame_info *info = &frame->info;
    if (info->generation != meter->generation)
        *meter = (struct band_meter){.range = meter->range, .generation = info->generation};
    struct bins_selection selection = bins_select(&info->bins, meter->range, UINT32_MAX);
    if (selection.count == 0 || !channel_is_covered(info, meter->range))
        return;

    meter->gain_db = info->gain_db;
    meter->calibration_db = info->calibration_db;
    double power =
        channel_power(&selection.merged, frame->mean + selection.first, info->noise_bandwidth_hz);
    int64_t now = (int64_t)now_s;
    struct band_second *second = &meter->seconds[now % BAND_METER_MAX_S];
    if (second->second != now)
        *second = (struct band_second){.second = now};
    second->energy += power * info->duration_s;
    second->duration_s += info->duration_s;
    second->max_power = fmax(second->max_power, power);
}

bool band_meter_read(const struct band_meter *meter, double now_s, struct band_reading *reading)
{
    double energy = 0, duration_s = 0, max_power = 0;
    for (size_t i = 0; i < BAND_METER_MAX_S; i++) {
        const struct band_second *second = &meter->seconds[i];
        double age_s = now_s - (double)second->second;
        if (age_s < BAND_METER_MAX_S)
            max_power = fmax(max_power, second->max_power);
        /* A frame longer than the span counts until the next is due. */
        if (age_s < fmax(BAND_METER_MEAN_S, second->duration_s + 2)) {
            energy += second->energy;
            duration_s += second->duration_s;
        }
    }
    if (duration_s == 0)
        return false;
    *reading = (struct band_reading){energy / duration_s, fmax(max_power, energy / duration_s)};
    return true;
}
