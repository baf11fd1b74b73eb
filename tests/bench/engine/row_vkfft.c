#include <glib.h>

#include "peer.h"

#define VKFFT_BACKEND 3 /* OpenCL */
#include <vkFFT.h>

enum variant {
    DEFAULTS,
    TWIDDLE_TABLES,
    LARGER_GROUPS,
    WIDER_ACCESS,
};

/* VkFFT keeps pointers to its configuration's values. */
struct plan {
    struct peer_setup setup;
    cl_platform_id platform;
    struct sfft_target target;
    uint64_t bytes;
    VkFFTApplication application;
};

static VkFFTConfiguration configure(struct plan *plan)
{
    struct peer_setup *setup = &plan->setup;
    return (VkFFTConfiguration){.FFTdim = 1,
                                .size = {setup->size, 1, 1},
                                .numberBatches = setup->ffts,
                                .platform = &plan->platform,
                                .device = &plan->target.device,
                                .context = &plan->target.context,
                                .buffer = &setup->output,
                                .bufferSize = &plan->bytes,
                                .isInputFormatted = setup->input != setup->output,
                                .inputBuffer = &setup->input,
                                .inputBufferSize = &plan->bytes,
                                .makeForwardPlanOnly = 1,
                                .disableReorderFourStep = setup->may_scramble,
                                .useLUT = setup->variant == TWIDDLE_TABLES,
                                .aimThreads = setup->variant == LARGER_GROUPS ? 256 : 0,
                                .coalescedMemory = setup->variant == WIDER_ACCESS ? 64 : 0};
}

static void *create(const struct peer_setup *setup, struct error *err)
{
    struct plan *plan = g_new0(struct plan, 1);
    plan->setup = *setup;
    plan->platform = opencl_context_device(setup->opencl)->platform;
    plan->target = opencl_target(setup->opencl);
    plan->bytes = setup->size * setup->ffts * sizeof(cl_float2);
    VkFFTResult result = initializeVkFFT(&plan->application, configure(plan));
    if (result == VKFFT_SUCCESS)
        return plan;
    error_set(err, ERROR_DEVICE, "cannot plan: error %d", result);
    g_free(plan);
    return NULL;
}

static bool enqueue(void *context, struct error *err)
{
    struct plan *plan = context;
    VkFFTLaunchParams launch = {.commandQueue = &plan->setup.queue};
    VkFFTResult result = VkFFTAppend(&plan->application, -1, &launch);
    return result == VKFFT_SUCCESS || error_set(err, ERROR_DEVICE, "cannot run: error %d", result);
}

static void destroy(void *context)
{
    struct plan *plan = context;
    deleteVkFFT(&plan->application);
    g_free(plan);
}

bool row_vkfft(struct bench *bench, struct error *err)
{
    static const char *const variants[] = {[DEFAULTS] = "defaults",
                                           [TWIDDLE_TABLES] = "useLUT",
                                           [LARGER_GROUPS] = "aimThreads 256",
                                           [WIDER_ACCESS] = "coalescedMemory 64",
                                           NULL};
    int version = VkFFTGetVersion();
    g_autofree char *name =
        g_strdup_printf("VkFFT %d.%d.%d", version / 10000, version / 100 % 100, version % 100);
    struct peer peer = {.name = name,
                        .variants = variants,
                        .can_scramble = true,
                        .job_targets = {3, 3, 1.75, 1.75},
                        .fft_targets = {0.9, 0.9, 0.9, 0.9},
                        .create = create,
                        .enqueue = enqueue,
                        .destroy = destroy};
    return peer_compare(bench, &peer, err);
}
