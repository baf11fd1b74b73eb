#include "features/rtl_tcp/wish.h"

/* The last two bound what one client can cost. A dongle goes no faster. */
static const double min_rate_hz = 1e3, max_rate_hz = 3.2e6, max_rate_factor = 100;

const char *const service_kind_names[] = {"whole_band", "channel", "silence", "nothing"};

bool wish_take(struct wish *wish, struct tuning_command command)
{
    if (command.key == COMMAND_GAIN)
        wish->wants_agc = isnan(command.value);
    double *field = command.key == COMMAND_FREQUENCY     ? &wish->frequency_hz
                    : command.key == COMMAND_SAMPLE_RATE ? &wish->sample_rate_hz
                                                         : NULL;
    if (!field || *field == command.value)
        return false;
    *field = command.value;
    return true;
}

struct service wish_service(const struct wish *wish, const struct iq_tuning *tuning)
{
    double band_hz = tuning->sample_rate_hz;
    struct service service = {SERVICE_CHANNEL,
                              isnan(wish->frequency_hz) ? tuning->frequency_hz : wish->frequency_hz,
                              isnan(wish->sample_rate_hz) ? band_hz : wish->sample_rate_hz, NULL};
    double offset_hz = fabs(service.frequency_hz - tuning->frequency_hz);
    double rate_hz = service.sample_rate_hz;
    /* Commands are in whole hertz, and a dongle's rate is not. */
    if (offset_hz < 1 && fabs(rate_hz - band_hz) < 1) {
        service.kind = SERVICE_WHOLE_BAND;
    } else if (rate_hz < min_rate_hz || rate_hz > fmax(max_rate_hz, band_hz) ||
               rate_hz > max_rate_factor * band_hz) {
        service.kind = SERVICE_NOTHING;
        service.reason = "that sample rate cannot be made from the receiver's";
    } else if (offset_hz > band_hz / 2) {
        service.kind = SERVICE_SILENCE;
        service.reason = "that frequency is outside the receiver's band";
    } else if (offset_hz + rate_hz / 2 > band_hz / 2) {
        service.reason = "a part of that channel is outside the receiver's band, and silent";
    }
    return service;
}
