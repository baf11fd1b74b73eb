#include "features/audio/load_meter.h"

static const double wfm_weight = 7, opus_weight = 0.4;
static const double period_s = 0.5, smoothing = 0.3;
static const double admitted_load = 0.7, bearable_load = 0.85;

double audio_weight(enum mode mode, bool is_opus)
{
    return (mode == MODE_WFM ? wfm_weight : 1) + (is_opus ? opus_weight : 0);
}

void load_meter_add(struct load_meter *meter, double signal_s, double weight, double cpu_s,
                    double channels_cpu_s)
{
    meter->signal_s += signal_s;
    meter->unit_s += signal_s * weight;
    meter->cpu_s += cpu_s;
    meter->channels_cpu_s += channels_cpu_s;
    if (meter->signal_s < period_s || meter->unit_s == 0)
        return;
    struct audio_load load = meter->load;
    double share = load.per_unit > 0 ? smoothing : 1;
    load.shared += share * ((meter->cpu_s - meter->channels_cpu_s) / meter->signal_s - load.shared);
    load.per_unit += share * (meter->channels_cpu_s / meter->unit_s - load.per_unit);
    *meter = (struct load_meter){.load = load};
}

static bool is_within(struct audio_load load, double weight, double limit)
{
    return weight <= wfm_weight + opus_weight || load.shared + load.per_unit * weight <= limit;
}

bool audio_load_has_room(struct audio_load load, double weight)
{
    return is_within(load, weight, admitted_load);
}

bool audio_load_is_bearable(struct audio_load load, double weight)
{
    return is_within(load, weight, bearable_load);
}
