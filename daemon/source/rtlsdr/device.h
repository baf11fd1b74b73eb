/* Finds, opens and identifies RTL-SDR dongles. Any thread; these calls block. */
#pragma once

#include <rtl-sdr.h>

#include "source/rtl2832.h"

/* A dongle's USB strings, in buffers of the size that librtlsdr fills. */
struct rtlsdr_identity {
    char maker[256], product[256], serial[256];
};

/* Prints nothing. Returns 0 or libusb's error; the product is filled in either way. */
int rtlsdr_device_identify(uint32_t index, struct rtlsdr_identity *identity);

/* The serial, or why there is none, for a list of dongles. Borrowed from `identity`, or static. */
const char *rtlsdr_device_describe_serial(const struct rtlsdr_identity *identity);

/* Returns 0 with the device, which the caller closes, or libusb's error with NULL. It fails unless
 * the dongle that was identified still answers afterwards. */
int rtlsdr_device_open(uint32_t index, const struct rtlsdr_identity *identity,
                       rtlsdr_dev_t **device);

/* Says what an error from identifying or opening a dongle means, and what to do. Returns false. */
bool rtlsdr_device_explain(int code, const struct rtlsdr_identity *identity, struct error *err);

enum usb_holder {
    USB_HOLDER_NONE, /* or unknown */
    USB_HOLDER_PROGRAM,
    USB_HOLDER_DRIVER,
};

/* Who has claimed the dongles with this serial. Unlike a failed rtlsdr_open, it prints nothing. */
enum usb_holder rtlsdr_device_holder(const char *serial);

/* Reads an open dongle's capabilities, and corrects its crystal where librtlsdr has it wrong. */
void rtlsdr_device_probe(rtlsdr_dev_t *device, const struct rtlsdr_identity *identity,
                         struct capabilities *capabilities);

/* Sends only what differs from `sent`, which is NULL on a newly opened dongle. After a failure the
 * dongle must be closed. An R82xx lands up to about 1 kHz from the frequency, and librtlsdr does
 * not report that. */
bool rtlsdr_tuning_apply(rtlsdr_dev_t *device, const struct source_config *sent,
                         const struct source_config *config, struct error *err);

/* The source for a dongle as librtlsdr's tools name one: by serial, by index, or by the start or
 * end of a serial. The caller frees it with g_free. An error lists what is plugged in. */
char *rtlsdr_find_source(const char *text, struct error *err);
