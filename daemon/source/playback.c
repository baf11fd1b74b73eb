#include "source/playback.h"

#include "base/clock.h"

#define BLOCK_S 0.008
#define MAX_BLOCK_SAMPLES 262144.0
/* After a longer delay the clock slips, since catching up would overrun the queue downstream. */
#define MAX_BACKLOG_S 0.2

bool playback_run(const struct source_config *config, struct reader *reader, playback_fill *fill,
                  void *context, struct error *err)
{
    size_t count = (size_t)fmin(ceil(config->sample_rate_hz * BLOCK_S), MAX_BLOCK_SAMPLES);
    double block_s = (double)count / config->sample_rate_hz;
    g_autofree void *samples = g_malloc_n(count, iq_sample_bytes(config->format));
    double due_s = clock_monotonic_s();
    for (;;) {
        if (!fill(context, samples, count, err))
            return false;
        due_s = fmax(due_s + block_s, clock_monotonic_s() - MAX_BACKLOG_S);
        if (!reader_wait_until(reader, due_s))
            return true;
        reader_deliver(reader, &(struct delivery){.samples = samples, .count = count});
    }
}
