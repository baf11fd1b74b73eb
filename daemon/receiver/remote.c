#include "receiver/remote.h"

struct remote_state remote_state_initial(void)
{
    return (struct remote_state){.state = SOURCE_STARTING,
                                 .name = "Remote site",
                                 .levels = {.gain_db = NAN, .headroom_db = NAN},
                                 .calibration_db = NAN};
}

bool remote_layout_equal(const struct remote_layout *a, const struct remote_layout *b)
{
    struct bins ours = spectrum_params_bins(&a->params), theirs = spectrum_params_bins(&b->params);
    return a->params.tuning.generation == b->params.tuning.generation &&
           spectrum_params_same_pipeline(&a->params, &b->params) &&
           a->params.is_sweeping == b->params.is_sweeping && ours.count == theirs.count &&
           ours.start_hz == theirs.start_hz && ours.bin_hz == theirs.bin_hz;
}

void remote_describe_settings(const struct remote *remote, struct receiver_settings *settings)
{
    const struct remote_state *state = &remote->state;
    const struct spectrum_params *params = &state->layout.params;
    settings->gain_db = state->levels.is_agc ? GAIN_AGC : state->levels.gain_db;
    settings->calibration_db = state->calibration_db;
    settings->calibration_gain_db = isnan(state->calibration_db) ? NAN : state->levels.gain_db;
    if (!state->has_layout)
        return;
    settings->frequency_hz = params->tuning.frequency_hz;
    settings->sample_rate_hz = params->tuning.sample_rate_hz;
    settings->fft_size = params->analysis.fft_size;
    settings->window = params->analysis.window;
    settings->overlap = params->analysis.overlap;
    settings->remove_dc = params->analysis.remove_dc ? SWITCH_ON : SWITCH_OFF;
    settings->fps = params->fps;
    settings->sweep = state->layout.sweep;
}

void remote_adopt_frame(struct remote *remote, const struct spectrum_params *params,
                        struct frame_info *info)
{
    /* The other machine counts from 0 again when it restarts. A sweep has fewer samples than its
     * duration holds, so only its start is known. */
    if (info->first_sample + remote->sample_offset < remote->next_sample)
        remote->sample_offset = remote->next_sample - info->first_sample;
    info->first_sample += remote->sample_offset;
    info->generation = params->tuning.generation;
    uint64_t samples = info->ffts * analysis_hop(&params->analysis);
    remote->next_sample = info->first_sample + (params->is_sweeping ? 1 : samples);
    remote->samples += samples * (params->is_sweeping ? params->hops.count : 1);
    remote->frames++;
    remote->frames_clipped += (info->flags & FRAME_CLIPPING) != 0;
    if (params->is_sweeping) {
        uint64_t sweeps = MAX(info->ffts / params->ffts_per_hop, 1);
        remote->sweep.sweeps += sweeps;
        remote->sweep.revisit_s = info->duration_s / (double)sweeps;
        remote->sweep.holes = info->holes;
    }
}
