/* Stands in for the SoapySDR source in a build without it. */
#include "source/backend.h"

static void *refuse(const char *name, struct capabilities *capabilities, struct error *err)
{
    (void)name;
    (void)capabilities;
    error_set(err, ERROR_INVALID,
              "source: this spectrumd was built without SoapySDR; install libsoapysdr-dev and "
              "build it with -DSPECTRUMD_SOAPY=ON");
    return NULL;
}

const struct backend soapy_backend = {.prefix = "soapy:", .create = refuse};
