/* An open SoapySDR device's first receive channel. For the supervisor thread. */
#pragma once

#include <SoapySDR/Device.h>

#include "source/backend.h"

#define SOAPY_CHANNEL SOAPY_SDR_RX, 0

struct soapy_device {
    SoapySDRDevice *handle;
    const struct soapy_gains *gains;
    const char *bias_tee_key, *direct_sampling_key; /* the driver's settings; NULL if it has none */
};

/* Takes a newly made handle, and adds what it can do to `capabilities`. */
void soapy_device_probe(struct soapy_device *device, SoapySDRDevice *handle,
                        struct capabilities *capabilities);
/* Sends only what differs from `sent`, which is NULL for a new handle. */
enum tune_result soapy_device_tune(struct soapy_device *device, const struct source_config *sent,
                                   const struct source_config *config, struct error *err);
/* Switches the bias tee off and releases the handle. */
void soapy_device_close(struct soapy_device *device, const struct source_config *sent);

void soapy_probe_gains(struct soapy_device *device, struct capabilities *capabilities);
/* Takes a listed gain or GAIN_AGC. Returns 0 on success, as SoapySDR does. */
int soapy_set_gain(const struct soapy_device *device, double gain_db);
