/* Finds, opens and identifies RTL-SDR dongles. Any thread; these calls block. */
#pragma once

#include <rtl-sdr.h>

#include "source/rtl2832.h"

/* A dongle's USB strings, in buffers of the size that librtlsdr fills. */
struct rtlsdr_identity {
    char maker[256], product[256], serial[256];
};

struct rtlsdr_listing {
    uint32_t index; /* librtlsdr's, which changes with every unplug */
    struct rtlsdr_identity identity;
    int code;      /* 0, or libusb's error; the product is filled in either way */
    char port[40]; /* as the kernel names it, such as "1-2.3"; "" if unknown */
    bool has_twin; /* another has the same serial */
};

/* The dongles in librtlsdr's order, but twins in the order of their ports. Prints nothing. The
 * caller frees the array with g_free. */
struct rtlsdr_listing *rtlsdr_list(uint32_t *count);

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

struct rtlsdr_dongle {
    rtlsdr_dev_t *device;
    bool has_upconverter; /* for HF, as a Blog V4 has */
};

/* Sends only what differs from `sent`, which is NULL on a newly opened dongle. */
enum tune_result rtlsdr_tuning_apply(const struct rtlsdr_dongle *dongle,
                                     const struct source_config *sent,
                                     const struct source_config *config, struct error *err);

/* The source for a dongle as librtlsdr's tools name one: by serial, by index, or by the start or
 * end of a serial. The caller frees it with g_free. An error lists what is plugged in. */
char *rtlsdr_find_source(const char *text, struct error *err);
