/* `spectrumd devices`: the dongles and OpenCL devices of this machine. */
#include <glib.h>

#include "app/command_output.h"
#include "cli/commands.h"
#include "dsp/opencl_devices.h"
#include "source/rtlsdr/dongles.h"

static void print_dongles(void)
{
    size_t count = 0;
    g_autofree struct dongle *dongles = dongles_list(&count);
    puts("Dongles (--source):");
    if (count == 0)
        puts("  none");
    for (size_t i = 0; i < count; i++) {
        const struct dongle *dongle = &dongles[i];
        printf("  rtlsdr%s%s  %s\n", *dongle->serial ? ":" : "", dongle->serial, dongle->name);
        if (dongle->problem.code != ERROR_NONE)
            printf("    %s\n", dongle->problem.text);
    }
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

static bool run(const struct command_line *line, struct error *err)
{
    (void)line;
    print_dongles();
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
