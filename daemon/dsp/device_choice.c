/* Choosing a device: the first that the user's choice matches and that computes a right spectrum.
 */
#include <glib.h>
#include <string.h>

#include "base/log.h"
#include "dsp/spectrum.h"

static bool matches(const struct opencl_device *device, const char *choice)
{
    g_autofree char *wanted = g_strstrip(g_ascii_strdown(choice, -1));
    if (g_str_equal(wanted, "auto"))
        return true;
    if (g_str_equal(wanted, "gpu") || g_str_equal(wanted, "cpu"))
        return g_str_equal(wanted, device->type);
    g_autofree char *name = g_ascii_strdown(device->name, -1);
    return strstr(name, wanted) != NULL;
}

static void explain_no_match(const struct opencl_device *devices, size_t count, const char *choice,
                             struct error *err)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(names, "%s%s (%s)", i ? ", " : "", devices[i].name, devices[i].type);
    error_set(err, ERROR_DEVICE, "opencl: no device matches \"%s\"; this machine has %s", choice,
              names->str);
}

struct spectrum *spectrum_open(const char *choice, const struct spectrum_config *config,
                               struct opencl_context **opencl, struct error *err)
{
    *opencl = NULL;
    size_t count = 0;
    g_autofree struct opencl_device *devices = opencl_devices(&count, err);
    if (!devices)
        return NULL;

    bool has_tried = false;
    for (size_t i = 0; i < count; i++) {
        if (!matches(&devices[i], choice))
            continue;
        if (has_tried)
            log_warning("%s; trying %s instead", err->text, devices[i].name);
        has_tried = true;
        *opencl = opencl_open_untested(&devices[i], err);
        struct spectrum *spectrum = *opencl ? spectrum_create(*opencl, config, err) : NULL;
        if (spectrum)
            return spectrum;
        g_clear_pointer(opencl, opencl_close);
    }
    if (!has_tried)
        explain_no_match(devices, count, choice, err);
    return NULL;
}

struct opencl_context *opencl_open(const char *choice, struct error *err)
{
    /* The default settings, so that a first start usually compiles one set of kernels only. */
    struct spectrum_config config = {
        .analysis = {.fft_size = 4096, .window = WINDOW_HANN, .overlap = 0.5},
        .format = IQ_CU8,
        .ffts_per_frame = 16};
    struct opencl_context *opencl = NULL;
    spectrum_destroy(spectrum_open(choice, &config, &opencl, err));
    return opencl;
}
