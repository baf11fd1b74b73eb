#include <clFFT.h>
#include <glib.h>

#include "peer.h"

struct plan {
    struct peer_setup setup;
    clfftPlanHandle handle;
};

static void destroy(void *context)
{
    struct plan *plan = context;
    clfftDestroyPlan(&plan->handle);
    g_free(plan);
}

static void *create(const struct peer_setup *setup, struct error *err)
{
    struct plan *plan = g_new0(struct plan, 1);
    plan->setup = *setup;
    clfftStatus status = clfftCreateDefaultPlan(&plan->handle, opencl_target(setup->opencl).context,
                                                CLFFT_1D, &setup->size);
    if (status == CLFFT_SUCCESS) {
        clfftSetPlanBatchSize(plan->handle, setup->ffts);
        clfftSetResultLocation(plan->handle,
                               setup->input == setup->output ? CLFFT_INPLACE : CLFFT_OUTOFPLACE);
        status = clfftBakePlan(plan->handle, 1, &plan->setup.queue, NULL, NULL);
    }
    if (status == CLFFT_SUCCESS)
        return plan;
    error_set(err, ERROR_DEVICE, "cannot plan: error %d", status);
    destroy(plan);
    return NULL;
}

static bool enqueue(void *context, struct error *err)
{
    struct plan *plan = context;
    struct peer_setup *setup = &plan->setup;
    clfftStatus status = clfftEnqueueTransform(plan->handle, CLFFT_FORWARD, 1, &setup->queue, 0,
                                               NULL, NULL, &setup->input, &setup->output, NULL);
    return status == CLFFT_SUCCESS || error_set(err, ERROR_DEVICE, "cannot run: error %d", status);
}

bool row_clfft(struct bench *bench, struct error *err)
{
    clfftSetupData library;
    if (clfftInitSetupData(&library) != CLFFT_SUCCESS || clfftSetup(&library) != CLFFT_SUCCESS)
        return error_set(err, ERROR_DEVICE, "clFFT does not start");
    struct peer peer = {.name = "clFFT",
                        .variants = (const char *const[]){"defaults", NULL},
                        .create = create,
                        .enqueue = enqueue,
                        .destroy = destroy};
    bool ok = peer_compare(bench, &peer, err);
    clfftTeardown();
    return ok;
}
