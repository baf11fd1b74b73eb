#include <glib.h>
#include <stdarg.h>

#include "bench.h"

void report_heading(const struct bench *bench)
{
    const struct opencl_device *device = opencl_context_device(bench->benchmark.opencl);
    printf("%s (%s, %u compute units, %s)\n\n%-26s %8s %10s %10s %7s %7s\n", device->name,
           device->type, device->compute_units, device->platform_name, "MS/s", "N", "ours", "other",
           "ratio", "target");
    if (bench->csv)
        fputs("device,comparison,fft_size,ours_per_s,other_per_s,target\n", bench->csv);
}

static void write_csv(const struct bench *bench, struct comparison comparison)
{
    g_autofree char *device =
        g_strdelimit(g_strdup(opencl_name(bench->benchmark.opencl)), ",\"", ' ');
    fprintf(bench->csv, "%s,%s,%zu,%.6g,%.6g,%g\n", device, comparison.name,
            bench->benchmark.fft_size, comparison.ours, comparison.theirs, comparison.target);
    fflush(bench->csv);
}

void report(const struct bench *bench, struct comparison comparison)
{
    printf("%-26s %8zu %10.1f", comparison.name, bench->benchmark.fft_size, comparison.ours / 1e6);
    if (comparison.theirs > 0) {
        double ratio = comparison.ours / comparison.theirs;
        printf(" %10.1f %7.2f", comparison.theirs / 1e6, ratio);
        if (comparison.target > 0)
            printf(" %7.2f %-5s", comparison.target, ratio >= comparison.target ? "met" : "SHORT");
        else
            printf("%14s", "");
    }
    printf("  %s\n", comparison.note ? comparison.note : "");
    fflush(stdout);
    if (bench->csv)
        write_csv(bench, comparison);
}

void report_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    printf("# %s\n", text);
    fflush(stdout);
}

double bench_target(const struct bench *bench, const double targets[4])
{
    static const size_t sizes[] = {1 << 10, 1 << 12, 1 << 16, 1 << 20};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        if (sizes[i] == bench->benchmark.fft_size)
            return targets[i];
    return 0;
}
