/* Runs the engine and its peers side by side. docs/performance.md has the figures.
 *
 * Each job's result, the peers' too, is compared bin by bin with FFTW in double precision, and so
 * are eight rows of each plain FFT. A wrong result of ours ends the run. A pass over data on the
 * device is 2^26 samples on a GPU and 2^24 on a CPU. The rows are:
 *
 *   psd       `spectrumd psd --overlap 0` per CPU second of the whole process, against the faster
 *             of FFTW in place and out of place, between loops built with -O3 -march=native
 *   cores     that command on two cores against one, by the clock
 *   ours      the job and the plain FFT, on data that is already on the device
 *   lanes     the job with vectors of 16, 8 and 4 floats, which all keep this CPU's registers
 *   vkfft     the best of four configurations, with bins left unordered where that is faster
 *   clfft     clFFT between the same kernels; on a CPU, it and vkfft run only when named
 *   cufft     the FFT alone
 *   pipeline  samples in the pinned slots, with two slots and with one, and copied in by one
 *             thread, against uploads from pinned memory back to back
 *   start     from starting the daemon to its first spectrum, warm, at worst of three
 *
 * If NVIDIA's driver is missing from /etc/OpenCL/vendors, point OCL_ICD_VENDORS at a folder with a
 * file nvidia.icd that holds "libnvidia-opencl.so.1". */
#include <errno.h>
#include <ftw.h>
#include <glib.h>

#include "base/analysis.h"
#include "bench.h"

enum {
    CPU_SAMPLES = 1 << 24,
    GPU_SAMPLES = 1 << 26,
};

static const struct row {
    const char *name;
    bool (*run)(struct bench *bench, struct error *err);
} rows[] = {
    {"ours", row_ours},   {"psd", row_psd},           {"cores", row_cores},
    {"lanes", row_lanes}, {"vkfft", row_vkfft},       {"clfft", row_clfft},
    {"cufft", row_cufft}, {"pipeline", row_pipeline}, {"start", row_start},
};

/* On a CPU the OpenCL peers take minutes and come nowhere near FFTW, so they run only if named. */
static const char cpu_rows[] = "ours,psd,cores,lanes,start";
static const char gpu_rows[] = "ours,vkfft,clfft,cufft,pipeline,start";

struct flags {
    char *rows, *sizes, *opencl, *program, *csv;
    double duration_s;
    int file_mib;
    gboolean is_patient;
};

static bool parse_flags(struct flags *flags, char ***argv, struct error *err)
{
    const GOptionEntry entries[] = {
        {"rows", 0, 0, G_OPTION_ARG_STRING, &flags->rows,
         "Of ours,psd,cores,lanes,vkfft,clfft,cufft,pipeline,start (all that suit the device)",
         "LIST"},
        {"sizes", 0, 0, G_OPTION_ARG_STRING, &flags->sizes, "FFT sizes (1024,4096,65536,1048576)",
         "LIST"},
        {"opencl", 0, 0, G_OPTION_ARG_STRING, &flags->opencl, "Device (auto)", "CHOICE"},
        {"seconds", 0, 0, G_OPTION_ARG_DOUBLE, &flags->duration_s, "For each figure (0.5)", "S"},
        {"file-mib", 0, 0, G_OPTION_ARG_INT, &flags->file_mib, "Size of psd's file (4096)", "MIB"},
        {"patient", 0, 0, G_OPTION_ARG_NONE, &flags->is_patient, "Plan with FFTW_PATIENT", NULL},
        {"program", 0, 0, G_OPTION_ARG_FILENAME, &flags->program, "spectrumd (beside this program)",
         "FILE"},
        {"csv", 0, 0, G_OPTION_ARG_FILENAME, &flags->csv, "Also write the figures here", "FILE"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("- the engine against its peers");
    g_option_context_add_main_entries(context, entries, NULL);
    g_autoptr(GError) failure = NULL;
    if (!g_option_context_parse(context, &(int){(int)g_strv_length(*argv)}, argv, &failure))
        return error_set(err, ERROR_USAGE, "%s", failure->message);
    return (flags->duration_s > 0 && flags->file_mib > 0) ||
           error_set(err, ERROR_USAGE, "--seconds and --file-mib must be above 0");
}

static bool run_row(struct bench *bench, const char *name, struct error *err)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        if (g_ascii_strcasecmp(rows[i].name, name) == 0)
            return rows[i].run(bench, err);
    return error_set(err, ERROR_USAGE, "there is no row \"%s\": see --help", name);
}

static bool run_size(struct bench bench, const char *size_text, size_t samples, char **row_names,
                     struct error *err)
{
    guint64 size = 0;
    g_autoptr(GError) failure = NULL;
    if (!g_ascii_string_to_unsigned(size_text, 10, FFT_SIZE_MIN, FFT_SIZE_MAX, &size, &failure))
        return error_set(err, ERROR_USAGE, "--sizes: %s", failure->message);
    bench.benchmark.fft_size = (size_t)size;
    bench.benchmark.ffts = samples / bench.benchmark.fft_size;
    bench.reference = reference_create(&bench.benchmark);
    bool ok = true;
    for (char **name = row_names; ok && *name; name++)
        ok = run_row(&bench, *name, err);
    reference_destroy(bench.reference);
    return ok;
}

static bool run_sizes(struct bench *bench, const struct flags *flags, struct error *err)
{
    bench->is_gpu = !g_str_equal(opencl_type(bench->benchmark.opencl), "cpu");
    const char *usual_rows = bench->is_gpu ? gpu_rows : cpu_rows;
    g_auto(GStrv) row_names = g_strsplit(flags->rows ? flags->rows : usual_rows, ",", -1);
    g_auto(GStrv) sizes =
        g_strsplit(flags->sizes ? flags->sizes : "1024,4096,65536,1048576", ",", -1);
    size_t samples = bench->is_gpu ? GPU_SAMPLES : CPU_SAMPLES;
    g_autofree uint8_t *noise = benchmark_noise(samples);
    bench->benchmark.samples = noise;

    report_heading(bench);
    bool ok = true;
    for (char **size = sizes; ok && *size; size++)
        ok = run_size(*bench, *size, samples, row_names, err);
    return ok;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static bool run(const struct flags *flags, const char *own_path, struct error *err)
{
    g_autofree char *own_folder = g_path_get_dirname(own_path);
    g_autofree char *neighbour = g_build_filename(own_folder, "spectrumd", NULL);
    g_autofree char *folder = g_dir_make_tmp("engine-bench-XXXXXX", NULL);
    if (!folder)
        return error_set(err, ERROR_SYSTEM, "cannot make a folder in %s", g_get_tmp_dir());
    struct bench bench = {.program = flags->program ? flags->program : neighbour,
                          .opencl = flags->opencl ? flags->opencl : "auto",
                          .folder = folder,
                          .file_bytes = (uint64_t)flags->file_mib << 20,
                          .is_patient = flags->is_patient,
                          .csv = flags->csv ? fopen(flags->csv, "w") : NULL,
                          .benchmark.duration_s = flags->duration_s};
    bool ok = !flags->csv || bench.csv ||
              error_set(err, ERROR_SYSTEM, "cannot write %s: %s", flags->csv, g_strerror(errno));
    struct opencl_context *opencl = ok ? opencl_open(bench.opencl, err) : NULL;
    bench.benchmark.opencl = opencl;
    ok = opencl && run_sizes(&bench, flags, err);
    opencl_close(opencl);
    g_clear_pointer(&bench.csv, fclose);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return ok;
}

int main(int argc, char **argv)
{
    (void)argc;
    struct flags flags = {.duration_s = 0.5, .file_mib = 4096};
    struct error err;
    if (parse_flags(&flags, &argv, &err) && run(&flags, argv[0], &err))
        return 0;
    fprintf(stderr, "engine_bench: %s\n", err.text);
    return err.code == ERROR_USAGE ? 2 : 1;
}
