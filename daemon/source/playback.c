#include "source/playback.h"

#include "base/clock.h"

#define MAX_BLOCK_SAMPLES 262144.0
/* After a longer delay the clock slips, since catching up would overrun the queue downstream. */
#define MAX_BACKLOG_S 0.2

bool playback_run(const struct source_config *config, struct reader *reader, playback_fill *fill,
                  void *context, struct error *err)
{
    size_t room =
        (size_t)fmin(ceil(config->sample_rate_hz * SOURCE_MAX_BLOCK_S), MAX_BLOCK_SAMPLES);
    g_autofree void *samples = g_malloc_n(room, iq_sample_bytes(config->format));
    double due_s = clock_raw_s();
    for (;;) {
        double wanted = config->sample_rate_hz * reader_block_s(reader);
        size_t count = (size_t)CLAMP(ceil(wanted), 1, (double)room);
        if (!fill(context, samples, count, err))
            return false;
        double now_s = clock_raw_s();
        due_s = fmax(due_s + (double)count / config->sample_rate_hz, now_s - MAX_BACKLOG_S);
        if (!reader_wait_until(reader, clock_monotonic_s() + due_s - now_s))
            return true;
        reader_deliver(reader, &(struct delivery){.samples = samples, .count = count});
    }
}
