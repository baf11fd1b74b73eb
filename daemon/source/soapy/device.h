/* An open SoapySDR device's first receive channel. For the supervisor thread. */
#pragma once

#include <SoapySDR/Device.h>

#include "source/backend.h"

struct soapy_device {
    SoapySDRDevice *handle;
    const char *bias_tee_key, *direct_sampling_key; /* the driver's settings; NULL if it has none */
};

/* Takes a newly made handle, and adds what it can do to `capabilities`. */
void soapy_device_probe(struct soapy_device *device, SoapySDRDevice *handle,
                        struct capabilities *capabilities);
/* Sends only what differs from `sent`, which is NULL for a new handle. */
bool soapy_device_tune(struct soapy_device *device, const struct source_config *sent,
                       const struct source_config *config, struct error *err);
/* Switches the bias tee off and releases the handle. */
void soapy_device_close(struct soapy_device *device, const struct source_config *sent);
