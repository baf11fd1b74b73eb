#include "plot/spectrogram.h"

#include "base/level.h"
#include "plot/levels.h"

struct spectrogram {
    size_t bins, columns;
    uint64_t spectra, spectra_per_row;
    float *levels_db; /* PLOT_ROWS rows */
};

struct spectrogram *spectrogram_create(size_t bins)
{
    struct spectrogram *spectrogram = g_new0(struct spectrogram, 1);
    spectrogram->bins = bins;
    spectrogram->columns = MIN(bins, PLOT_COLUMNS);
    spectrogram->spectra_per_row = 1;
    spectrogram->levels_db = g_new(float, (PLOT_ROWS * spectrogram->columns));
    return spectrogram;
}

void spectrogram_destroy(struct spectrogram *spectrogram)
{
    if (!spectrogram)
        return;
    g_free(spectrogram->levels_db);
    g_free(spectrogram);
}

static void merge_pairs(struct spectrogram *spectrogram)
{
    size_t columns = spectrogram->columns;
    for (size_t row = 0; row < PLOT_ROWS / 2; row++) {
        const float *pair = spectrogram->levels_db + 2 * row * columns;
        for (size_t i = 0; i < columns; i++)
            spectrogram->levels_db[row * columns + i] = MAX(pair[i], pair[columns + i]);
    }
    spectrogram->spectra_per_row *= 2;
}

void spectrogram_add(struct spectrogram *spectrogram, const float *power)
{
    if (spectrogram->spectra == PLOT_ROWS * spectrogram->spectra_per_row)
        merge_pairs(spectrogram);
    size_t columns = spectrogram->columns;
    float *row =
        spectrogram->levels_db + spectrogram->spectra / spectrogram->spectra_per_row * columns;
    bool starts_row = spectrogram->spectra++ % spectrogram->spectra_per_row == 0;

    float merged[PLOT_COLUMNS] = {0};
    levels_merge(merged, columns, power, spectrogram->bins);
    for (size_t i = 0; i < columns; i++) {
        float level_db = (float)level_dbfs(merged[i]);
        row[i] = starts_row ? level_db : MAX(row[i], level_db);
    }
}

struct plot_grid spectrogram_grid(const struct spectrogram *spectrogram, double duration_s)
{
    uint64_t per_row = spectrogram->spectra_per_row;
    size_t rows = (size_t)((spectrogram->spectra + per_row - 1) / per_row);
    return (struct plot_grid){.levels_db = spectrogram->levels_db,
                              .rows = rows,
                              .columns = spectrogram->columns,
                              .row_s = duration_s / (double)rows};
}
