/* Preloaded, it makes a SoapySDR radio tune 10 GHz higher, which no dongle's driver can. */
#include <SoapySDR/Device.h>
#include <dlfcn.h>

#define OFFSET_HZ 10e9

SoapySDRRange *SoapySDRDevice_getFrequencyRange(const SoapySDRDevice *device, const int direction,
                                                const size_t channel, size_t *length)
{
    __typeof__(&SoapySDRDevice_getFrequencyRange) real;
    *(void **)&real = dlsym(RTLD_NEXT, __func__);
    SoapySDRRange *ranges = real(device, direction, channel, length);
    for (size_t i = 0; i < *length; i++) {
        ranges[i].minimum += OFFSET_HZ;
        ranges[i].maximum += OFFSET_HZ;
    }
    return ranges;
}

int SoapySDRDevice_setFrequency(SoapySDRDevice *device, const int direction, const size_t channel,
                                const double frequency, const SoapySDRKwargs *args)
{
    __typeof__(&SoapySDRDevice_setFrequency) real;
    *(void **)&real = dlsym(RTLD_NEXT, __func__);
    return real(device, direction, channel, frequency - OFFSET_HZ, args);
}
