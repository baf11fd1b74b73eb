/* The part of libusb that librtlsdr and spectrumd call. Parameters are named as in libusb.h. */
#pragma GCC visibility push(default)
#include <libusb.h>
#pragma GCC visibility pop

#include <math.h>
#include <string.h>

#include "bus.h"

#define MAX_SLEEP_S 0.02 /* so that an unplug is noticed */

enum {
    STRING_MAKER = 1,
    STRING_PRODUCT,
    STRING_SERIAL,
    USBFS_BYTES = 16 << 20,
};

struct libusb_device_handle {
    struct libusb_device *device;
};

static void sleep_s(double duration_s)
{
    if (duration_s > 0)
        g_usleep((gulong)ceil(duration_s * 1e6));
}

/* Takes the lock, and returns NULL if the device has been unplugged. */
static struct dongle *lock_dongle(const struct libusb_device *device)
{
    bus_lock();
    struct dongle *dongle = device->dongle;
    return dongle->is_plugged && dongle->plugs == device->plug ? dongle : NULL;
}

static int unlock_with(int result)
{
    bus_unlock();
    return result;
}

int libusb_init(libusb_context **ctx)
{
    *ctx = g_new0(libusb_context, 1);
    return 0;
}

void libusb_exit(libusb_context *ctx)
{
    g_queue_clear(&ctx->finished);
    g_free(ctx);
}

ssize_t libusb_get_device_list(libusb_context *ctx, libusb_device ***list)
{
    *list = g_new0(libusb_device *, BUS_MAX_DONGLES + 1);
    bus_lock();
    size_t count = 0;
    for (struct dongle *dongle; (dongle = bus_dongle(count)); count++) {
        ctx->devices[count] = (struct libusb_device){ctx, dongle, dongle->plugs};
        (*list)[count] = &ctx->devices[count];
    }
    return unlock_with((int)count);
}

void libusb_free_device_list(libusb_device **list, int unref_devices)
{
    (void)unref_devices;
    g_free(list);
}

int libusb_get_device_descriptor(libusb_device *dev, struct libusb_device_descriptor *desc)
{
    (void)dev;
    *desc = (struct libusb_device_descriptor){.idVendor = 0x0bda,
                                              .idProduct = 0x2838,
                                              .iManufacturer = STRING_MAKER,
                                              .iProduct = STRING_PRODUCT,
                                              .iSerialNumber = STRING_SERIAL};
    return 0;
}

uint8_t libusb_get_bus_number(libusb_device *dev)
{
    (void)dev;
    return 1;
}

int libusb_get_port_numbers(libusb_device *dev, uint8_t *port_numbers, int port_numbers_len)
{
    (void)port_numbers_len;
    bus_lock();
    port_numbers[0] = dev->dongle->port;
    return unlock_with(1);
}

int libusb_open(libusb_device *dev, libusb_device_handle **dev_handle)
{
    struct dongle *dongle = lock_dongle(dev);
    if (!dongle)
        return unlock_with(LIBUSB_ERROR_NO_DEVICE);
    int error = (int)dongle->scene.open_error;
    if (error && error != LIBUSB_ERROR_BUSY)
        return unlock_with(error);
    *dev_handle = g_new(libusb_device_handle, 1);
    (*dev_handle)->device = dev;
    return unlock_with(0);
}

void libusb_close(libusb_device_handle *dev_handle)
{
    g_free(dev_handle);
}

libusb_device *libusb_get_device(libusb_device_handle *dev_handle)
{
    return dev_handle->device;
}

int libusb_get_string_descriptor_ascii(libusb_device_handle *dev_handle, uint8_t desc_index,
                                       unsigned char *data, int length)
{
    struct dongle *dongle = lock_dongle(dev_handle->device);
    if (!dongle)
        return unlock_with(LIBUSB_ERROR_NO_DEVICE);
    if (dongle->scene.wedged)
        return unlock_with(LIBUSB_ERROR_IO);
    const char *text = dongle->scene.serial;
    if (desc_index == STRING_MAKER)
        text = dongle->scene.blog_v4 ? "RTLSDRBlog" : "Realtek";
    else if (desc_index == STRING_PRODUCT)
        text = (const char *[]){"RTL2838UHIDIR", "Blog V4", "Blog V4L"}[(int)dongle->scene.blog_v4];
    return unlock_with((int)g_strlcpy((char *)data, text, (size_t)length));
}

int libusb_claim_interface(libusb_device_handle *dev_handle, int interface_number)
{
    (void)interface_number;
    struct dongle *dongle = lock_dongle(dev_handle->device);
    if (!dongle)
        return unlock_with(LIBUSB_ERROR_NO_DEVICE);
    if (dongle->holder || dongle->scene.open_error == LIBUSB_ERROR_BUSY)
        return unlock_with(LIBUSB_ERROR_BUSY);
    dongle->holder = dev_handle->device->context;
    dongle->holder->claimed = dongle;
    dongle->opens++;
    bus_report(dongle);
    return unlock_with(0);
}

int libusb_release_interface(libusb_device_handle *dev_handle, int interface_number)
{
    (void)interface_number;
    struct dongle *dongle = lock_dongle(dev_handle->device);
    if (dongle) {
        dongle->holder = NULL;
        g_queue_clear(&dongle->waiting);
    }
    dev_handle->device->dongle->closes++;
    bus_report(dev_handle->device->dongle);
    return unlock_with(dongle ? 0 : LIBUSB_ERROR_NO_DEVICE);
}

#define DO_NOTHING_TO_INTERFACE(name)                                                              \
    int name(libusb_device_handle *dev_handle, int interface_number)                               \
    {                                                                                              \
        (void)dev_handle;                                                                          \
        (void)interface_number;                                                                    \
        return 0;                                                                                  \
    }

DO_NOTHING_TO_INTERFACE(libusb_kernel_driver_active)
DO_NOTHING_TO_INTERFACE(libusb_detach_kernel_driver)
DO_NOTHING_TO_INTERFACE(libusb_attach_kernel_driver)

int libusb_reset_device(libusb_device_handle *dev_handle)
{
    (void)dev_handle;
    return 0;
}

int libusb_control_transfer(libusb_device_handle *dev_handle, uint8_t request_type,
                            uint8_t bRequest, uint16_t wValue, uint16_t wIndex, unsigned char *data,
                            uint16_t wLength, unsigned int timeout)
{
    (void)bRequest;
    struct dongle *dongle = lock_dongle(dev_handle->device);
    if (!dongle)
        return unlock_with(LIBUSB_ERROR_NO_DEVICE);
    if (++dongle->requests == dongle->scene.bounce_at) {
        bus_replug(dongle);
        return unlock_with(LIBUSB_ERROR_NO_DEVICE);
    }
    if (dongle->scene.wedged)
        return unlock_with(LIBUSB_ERROR_IO);
    double delay_ms = dongle->scene.control_delay_ms;
    bool is_in_time = delay_ms < timeout;
    if (request_type & LIBUSB_ENDPOINT_IN) {
        chip_read(&dongle->chip, wValue, wIndex, data, wLength);
    } else if (is_in_time) {
        chip_write(&dongle->chip, wValue, wIndex, data, wLength);
        bus_report(dongle);
    }
    bus_unlock();
    sleep_s(fmin(delay_ms, timeout) / 1000);
    return is_in_time ? wLength : LIBUSB_ERROR_TIMEOUT;
}

unsigned char *libusb_dev_mem_alloc(libusb_device_handle *dev_handle, size_t length)
{
    (void)dev_handle;
    return g_malloc0(length);
}

int libusb_dev_mem_free(libusb_device_handle *dev_handle, unsigned char *buffer, size_t length)
{
    (void)dev_handle;
    (void)length;
    g_free(buffer);
    return 0;
}

struct libusb_transfer *libusb_alloc_transfer(int iso_packets)
{
    (void)iso_packets;
    return g_new0(struct libusb_transfer, 1);
}

void libusb_free_transfer(struct libusb_transfer *transfer)
{
    g_free(transfer);
}

int libusb_submit_transfer(struct libusb_transfer *transfer)
{
    struct dongle *dongle = lock_dongle(transfer->dev_handle->device);
    if (!dongle)
        return unlock_with(LIBUSB_ERROR_NO_DEVICE);
    if (dongle->scene.submit_error != 0)
        return unlock_with((int)dongle->scene.submit_error);
    if (bus_waiting_bytes() + (size_t)transfer->length > USBFS_BYTES)
        return unlock_with(LIBUSB_ERROR_NO_MEM);
    transfer->actual_length = 0;
    g_queue_push_tail(&dongle->waiting, transfer);
    return unlock_with(0);
}

int libusb_cancel_transfer(struct libusb_transfer *transfer)
{
    /* After a submission has failed, librtlsdr also cancels those that it never filled in. */
    if (!transfer->dev_handle)
        return LIBUSB_ERROR_NOT_FOUND;
    struct dongle *dongle = lock_dongle(transfer->dev_handle->device);
    if (!dongle || !g_queue_find(&dongle->waiting, transfer))
        return unlock_with(LIBUSB_ERROR_NOT_FOUND);
    bus_finish(dongle, transfer, LIBUSB_TRANSFER_CANCELLED);
    return unlock_with(0);
}

/* Returns how many transfers have finished. Like libusb, it sleeps through a cancellation. */
static guint wait_for_transfers(libusb_context *context, double deadline_s)
{
    for (;;) {
        bus_lock();
        guint count = context->finished.length;
        double wait_s = fmin(bus_time_to_fill_s(context->claimed), MAX_SLEEP_S);
        bus_unlock();
        double left_s = deadline_s - bus_now_s();
        if (count > 0 || left_s <= 0)
            return count;
        sleep_s(fmin(wait_s, left_s));
    }
}

static struct libusb_transfer *take_finished(libusb_context *context)
{
    bus_lock();
    struct libusb_transfer *transfer = g_queue_pop_head(&context->finished);
    bus_unlock();
    return transfer;
}

static void delay_reader(libusb_context *context)
{
    bus_lock();
    double delay_ms = context->claimed->scene.reader_delay_ms;
    bus_unlock();
    sleep_s(delay_ms / 1000);
}

int libusb_handle_events_timeout_completed(
    libusb_context *ctx, struct timeval *tv,
    int *completed) // NOLINT(readability-non-const-parameter)
{
    if (completed && *completed)
        return 0;
    double timeout_s = (double)tv->tv_sec + (double)tv->tv_usec * 1e-6;
    if (timeout_s > 0)
        delay_reader(ctx);
    for (guint count = wait_for_transfers(ctx, bus_now_s() + timeout_s); count > 0; count--) {
        struct libusb_transfer *transfer = take_finished(ctx);
        transfer->callback(transfer);
    }
    return 0;
}

int libusb_bulk_transfer(libusb_device_handle *dev_handle, unsigned char endpoint,
                         unsigned char *data, int length, int *actual_length, unsigned int timeout)
{
    struct libusb_transfer transfer = {0};
    libusb_fill_bulk_transfer(&transfer, dev_handle, endpoint, data, length, NULL, NULL, timeout);
    int result = libusb_submit_transfer(&transfer);
    if (result != 0)
        return result;
    wait_for_transfers(dev_handle->device->context, INFINITY);
    take_finished(dev_handle->device->context);
    *actual_length = transfer.actual_length;
    return transfer.status == LIBUSB_TRANSFER_COMPLETED ? 0 : LIBUSB_ERROR_NO_DEVICE;
}
