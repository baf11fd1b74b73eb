/* Preloaded, it gives a SoapySDR radio the driver's name in $SOAPY_DRIVER, and prints the gain
 * stages that are set instead of setting them. With $SOAPY_STOPPED, each read returns at once with
 * nothing, as an Airspy's does, and says so. */
#include <SoapySDR/Device.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *SoapySDRDevice_getDriverKey(const SoapySDRDevice *device)
{
    (void)device;
    const char *driver = getenv("SOAPY_DRIVER");
    return strdup(driver ? driver : "");
}

int SoapySDRDevice_setGainElement(SoapySDRDevice *device, const int direction, const size_t channel,
                                  const char *name, const double value)
{
    (void)device, (void)direction, (void)channel;
    dprintf(2, "stage %s=%g\n", name, value);
    return 0;
}

int SoapySDRDevice_readStream(SoapySDRDevice *device, SoapySDRStream *stream, void *const *buffs,
                              const size_t numElems, int *flags, long long *timeNs,
                              const long timeoutUs)
{
    __typeof__(&SoapySDRDevice_readStream) real;
    *(void **)&real = dlsym(RTLD_NEXT, __func__);
    if (!getenv("SOAPY_STOPPED"))
        return real(device, stream, buffs, numElems, flags, timeNs, timeoutUs);
    dprintf(2, "empty read\n");
    return 0;
}
