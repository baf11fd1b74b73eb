/* `spectrumd devices`: the dongles and OpenCL devices of this machine. */
#include <glib.h>

#include "app/command_output.h"
#include "cli/commands.h"
#include "dsp/opencl_devices.h"
#include "source/pll_watch.h"
#include "source/rtlsdr/device.h"

/* Opens it for a moment, to learn its tuner. */
static void print_dongle(const struct rtlsdr_listing *dongle)
{
    struct rtlsdr_identity identity = dongle->identity;
    struct capabilities capabilities;
    rtlsdr_dev_t *device = NULL;
    int code = dongle->code;
    if (code == 0)
        code = rtlsdr_device_open(dongle->index, &identity, &device);
    if (device) {
        rtlsdr_device_probe(device, &identity, &capabilities);
        rtlsdr_close(device);
    }
    const char *name = device ? capabilities.status.name : identity.product;
    if (dongle->has_twin && dongle->port[0])
        printf("  rtlsdr:@%s  %s, which shares the serial %s\n", dongle->port, name,
               identity.serial);
    else
        printf("  rtlsdr%s%s  %s\n", *identity.serial ? ":" : "", identity.serial, name);
    struct error problem;
    if (!device && !rtlsdr_device_explain(code, &identity, &problem))
        printf("    %s\n", problem.text);
}

static void print_opencl_device(const struct opencl_device *device)
{
    printf("  %s\n    %s, %u compute units, %.1f GiB, %s precision, %s\n", device->name,
           device->type, device->compute_units, (double)device->memory_bytes / (1 << 30),
           device->has_double ? "single and double" : "single", device->platform_name);
    struct error problem;
    if (!opencl_device_can_run(device, &problem))
        printf("    unusable: %s\n", problem.text);
}

static bool run(const struct command_line *line G_GNUC_UNUSED, struct error *err)
{
    pll_watch_install();
    uint32_t dongle_count;
    g_autofree struct rtlsdr_listing *dongles = rtlsdr_list(&dongle_count);
    puts(dongle_count ? "Dongles (--source):" : "Dongles (--source):\n  none");
    for (uint32_t index = 0; index < dongle_count; index++)
        print_dongle(&dongles[index]);
    size_t count = 0;
    g_autofree struct opencl_device *devices = opencl_devices(&count, err);
    puts("OpenCL devices (--opencl):");
    if (!devices)
        puts("  none");
    for (size_t i = 0; devices && i < count; i++)
        print_opencl_device(&devices[i]);
    return output_flush(err) && devices != NULL;
}

const struct command devices_command = {
    .spec = {.name = "devices", .summary = "List dongles and OpenCL devices"},
    .run = run,
};
