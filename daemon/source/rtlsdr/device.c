#include "source/rtlsdr/device.h"

#include <libusb.h>
#include <string.h>

#include "source/pll_watch.h"

/* A dongle's strings are whatever was written to its EEPROM. */
static void make_printable(char *text)
{
    for (char *c = text; *c; c++)
        if (!g_ascii_isprint(*c))
            *c = '?';
    g_strstrip(text);
}

static int identify(uint32_t index, struct rtlsdr_identity *identity)
{
    *identity = (struct rtlsdr_identity){0};
    int code =
        rtlsdr_get_device_usb_strings(index, identity->maker, identity->product, identity->serial);
    if (!identity->product[0])
        g_strlcpy(identity->product, rtlsdr_get_device_name(index), sizeof identity->product);
    make_printable(identity->product);
    make_printable(identity->serial);
    return code;
}

/* librtlsdr does not export its list of USB ids. Nearly all dongles have one of Realtek's two. */
static bool is_realtek(libusb_device *device, struct libusb_device_descriptor *ids)
{
    return libusb_get_device_descriptor(device, ids) == 0 && ids->idVendor == 0x0bda &&
           (ids->idProduct == 0x2832 || ids->idProduct == 0x2838);
}

static void name_port(libusb_device *device, struct rtlsdr_listing *dongle)
{
    uint8_t ports[7];
    int depth = libusb_get_port_numbers(device, ports, sizeof ports);
    g_autoptr(GString) name = g_string_new(NULL);
    for (int i = 0; i < depth; i++) {
        if (i == 0)
            g_string_append_printf(name, "%d", libusb_get_bus_number(device));
        g_string_append_printf(name, "%c%d", i ? '.' : '-', ports[i]);
    }
    g_strlcpy(dongle->port, name->str, sizeof dongle->port);
}

/* librtlsdr numbers its dongles in libusb's order, and calls those with Realtek's ids generic. */
static void find_ports(struct rtlsdr_listing *dongles, uint32_t count)
{
    libusb_context *context;
    if (count == 0 || libusb_init(&context) != 0)
        return;
    libusb_device **devices;
    ssize_t device_count = libusb_get_device_list(context, &devices), next = 0;
    for (uint32_t index = 0; index < count; index++) {
        if (!g_str_has_prefix(rtlsdr_get_device_name(index), "Generic RTL2832U"))
            continue;
        while (next < device_count &&
               !is_realtek(devices[next], &(struct libusb_device_descriptor){0}))
            next++;
        if (next < device_count)
            name_port(devices[next++], &dongles[index]);
    }
    if (device_count >= 0)
        libusb_free_device_list(devices, 1);
    libusb_exit(context);
}

struct rtlsdr_listing *rtlsdr_list(uint32_t *count)
{
    *count = rtlsdr_get_device_count();
    struct rtlsdr_listing *dongles = g_new0(struct rtlsdr_listing, *count);
    for (uint32_t index = 0; index < *count; index++) {
        dongles[index].index = index;
        dongles[index].code = identify(index, &dongles[index].identity);
    }
    find_ports(dongles, *count);
    for (struct rtlsdr_listing *a = dongles; a < dongles + *count; a++) {
        for (struct rtlsdr_listing *b = a + 1; b < dongles + *count; b++) {
            if (a->code || b->code || !g_str_equal(a->identity.serial, b->identity.serial))
                continue;
            a->has_twin = b->has_twin = true;
            if (strverscmp(b->port, a->port) < 0) {
                struct rtlsdr_listing later = *a;
                *a = *b;
                *b = later;
            }
        }
    }
    return dongles;
}

/* All the strings of an unresponsive dongle read as empty. */
const char *rtlsdr_device_describe_serial(const struct rtlsdr_identity *identity)
{
    if (identity->serial[0])
        return identity->serial;
    return identity->maker[0] ? "one with no serial"
                              : "one whose serial cannot be read (plug it in again)";
}

/* rtlsdr_open succeeds on a dongle that drops out meanwhile, and takes it to have no tuner. An
 * unplug may also have moved another dongle to this index. Either shows in the strings, unless they
 * were unreadable before too, so a write that changes nothing must also succeed. */
int rtlsdr_device_open(uint32_t index, const struct rtlsdr_identity *identity,
                       rtlsdr_dev_t **device)
{
    *device = NULL;
    int code = rtlsdr_open(device, index);
    if (!*device)
        return code;
    struct rtlsdr_identity opened = {0};
    rtlsdr_get_usb_strings(*device, opened.maker, opened.product, opened.serial);
    make_printable(opened.serial);
    bool is_same =
        g_str_equal(opened.maker, identity->maker) && g_str_equal(opened.serial, identity->serial);
    if (is_same && rtlsdr_set_agc_mode(*device, 0) == 0)
        return 0;
    rtlsdr_close(g_steal_pointer(device));
    return LIBUSB_ERROR_NO_DEVICE;
}

bool rtlsdr_device_explain(int code, const struct rtlsdr_identity *identity, struct error *err)
{
    if (code == LIBUSB_ERROR_ACCESS)
        return error_set(err, ERROR_DEVICE,
                         "no permission to open %s: install the udev rule (the package rtl-sdr "
                         "has it), join the group plugdev, and plug the dongle in again",
                         identity->product);
    if (code == LIBUSB_ERROR_BUSY)
        return error_set(err, ERROR_DEVICE,
                         "%s is in use: stop the other program that has it open, or unload and "
                         "blacklist the DVB driver, dvb_usb_rtl28xxu",
                         identity->product);
    return error_set(err, ERROR_DEVICE,
                     "cannot open %s (USB error %d): plug it in again, or try another port",
                     identity->product, code);
}

static enum usb_holder find_holder(libusb_device_handle *handle)
{
    if (libusb_kernel_driver_active(handle, 0) == 1)
        return USB_HOLDER_DRIVER;
    int code = libusb_claim_interface(handle, 0);
    if (code == 0)
        libusb_release_interface(handle, 0);
    return code == LIBUSB_ERROR_BUSY ? USB_HOLDER_PROGRAM : USB_HOLDER_NONE;
}

static bool holder_if_match(libusb_device *device, const char *serial, enum usb_holder *holder)
{
    struct libusb_device_descriptor ids;
    libusb_device_handle *handle;
    if (!is_realtek(device, &ids) || libusb_open(device, &handle) != 0)
        return false;
    char found[256] = "";
    libusb_get_string_descriptor_ascii(handle, ids.iSerialNumber, (unsigned char *)found,
                                       sizeof found);
    make_printable(found);
    bool matches = g_str_equal(found, serial);
    if (matches)
        *holder = find_holder(handle);
    libusb_close(handle);
    return matches;
}

enum usb_holder rtlsdr_device_holder(const char *serial)
{
    enum usb_holder holder = USB_HOLDER_NONE;
    libusb_context *context;
    if (libusb_init(&context) != 0)
        return holder;
    libusb_device **devices;
    ssize_t count = libusb_get_device_list(context, &devices);
    for (ssize_t i = 0; i < count; i++)
        if (holder_if_match(devices[i], serial, &holder) && holder == USB_HOLDER_NONE)
            break;
    if (count >= 0)
        libusb_free_device_list(devices, 1);
    libusb_exit(context);
    return holder;
}

/* librtlsdr has no version call, but one that does not know the V4 gives its tuner the 16 MHz
 * crystal of other R828D boards. Such a library cannot switch the V4's inputs either. */
static void probe_blog_v4(rtlsdr_dev_t *device, struct capabilities *capabilities)
{
    struct source_status *status = &capabilities->status;
    uint32_t tuner_crystal_hz = 0;
    rtlsdr_get_xtal_freq(device, NULL, &tuner_crystal_hz);
    status->has_direct_sampling = false;
    if (tuner_crystal_hz == (uint32_t)RTL2832_CRYSTAL_HZ) {
        status->frequencies[0].low_hz = RTL2832_BLOG_V4_LOWEST_HZ;
        return;
    }
    rtlsdr_set_xtal_freq(device, 0, (uint32_t)RTL2832_CRYSTAL_HZ);
    status->frequencies[0].low_hz = RTL2832_CRYSTAL_HZ;
    status->warning = "the installed librtlsdr does not know the RTL-SDR Blog V4 and would mistune "
                      "it; its frequency is corrected, but HF is out of reach and other bands may "
                      "be weak: build spectrumd against librtlsdr 2.0 or later";
    capabilities->low_frequency_advice = "; for HF, build spectrumd against librtlsdr 2.0 or "
                                         "later, as Debian 13 and Ubuntu 24.04 have";
}

/* The V4L's R828S looks like an R820T, but takes another divider, so a library that does not know
 * it would tune an octave low. Only one that does locks on HF, through the upconverter. */
static void probe_blog_v4_lite(rtlsdr_dev_t *device, struct capabilities *capabilities)
{
    const uint32_t hf_hz = 7100000;
    capabilities->status.has_direct_sampling = false;
    capabilities->status.frequencies[0].low_hz = RTL2832_BLOG_V4_LOWEST_HZ;
    pll_watch_begin();
    int code = rtlsdr_set_center_freq(device, hf_hz);
    if (pll_watch_end() || code != 0 || rtlsdr_get_direct_sampling(device) != 0)
        capabilities->refusal = "the installed librtlsdr does not know the RTL-SDR Blog V4L and "
                                "would mistune it; build spectrumd against one that does";
}

void rtlsdr_device_probe(rtlsdr_dev_t *device, const struct rtlsdr_identity *identity,
                         struct capabilities *capabilities)
{
    enum rtlsdr_tuner type = rtlsdr_get_tuner_type(device);
    struct source_status *status = &capabilities->status;
    rtl2832_init_capabilities(capabilities, "rtlsdr", identity->product);
    rtl2832_add_tuner(capabilities, type);
    if (type == RTLSDR_TUNER_UNKNOWN)
        status->frequencies[status->frequency_count++] = capabilities->direct_frequencies;
    bool is_blog = g_str_equal(identity->maker, "RTLSDRBlog");
    if (is_blog && type == RTLSDR_TUNER_R828D && g_str_equal(identity->product, "Blog V4"))
        probe_blog_v4(device, capabilities);
    if (is_blog && type != RTLSDR_TUNER_UNKNOWN && g_str_equal(identity->product, "Blog V4L"))
        probe_blog_v4_lite(device, capabilities);
}

/* Lower is better, and 0 is no match. A whole serial wins, since most also read as an index. */
static int match_rank(const char *text, uint32_t index, const char *serial)
{
    guint64 number = 0;
    if (g_ascii_strcasecmp(text, serial) == 0)
        return 1;
    bool is_plain_number = g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX, &number, NULL) &&
                           (text[0] != '0' || !text[1]);
    if (is_plain_number && number == index)
        return 2;
    if (g_str_has_prefix(serial, text))
        return 3;
    return g_str_has_suffix(serial, text) ? 4 : 0;
}

char *rtlsdr_find_source(const char *text, struct error *err)
{
    g_autoptr(GString) present = g_string_new(NULL);
    int best_rank = 0;
    uint32_t best = 0;
    for (uint32_t index = 0, count = rtlsdr_get_device_count(); index < count; index++) {
        struct rtlsdr_identity identity;
        identify(index, &identity);
        g_string_append_printf(present, "%s%u (%s%s)", index ? ", " : "", index,
                               identity.serial[0] ? "serial " : "",
                               rtlsdr_device_describe_serial(&identity));
        int rank = match_rank(text, index, identity.serial);
        if (rank > 0 && (best_rank == 0 || rank < best_rank)) {
            best_rank = rank;
            best = index;
        }
    }
    if (best_rank > 0)
        return g_strdup_printf("rtlsdr:#%u", best);
    error_set(err, ERROR_DEVICE, "no RTL-SDR dongle matches \"%s\"; plugged in: %s", text,
              present->len ? present->str : "none");
    return NULL;
}
