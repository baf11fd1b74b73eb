/* Replaces soapy.c in a build without SoapySDR. */
#include "source/backend.h"

static void *refuse(const char *name G_GNUC_UNUSED, struct capabilities *capabilities G_GNUC_UNUSED,
                    struct reservation *reservation G_GNUC_UNUSED, struct error *err)
{
    error_set(err, ERROR_INVALID,
              "source: this spectrumd was built without SoapySDR; install libsoapysdr-dev and "
              "build it with -DSPECTRUMD_SOAPY=ON");
    return NULL;
}

const struct backend soapy_backend = {.prefix = "soapy:", .create = refuse};
