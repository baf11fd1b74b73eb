/* `spectrumd demod`: one channel of a recording as a WAV file, through the live path's
 * demodulators. */
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "app/command.h"
#include "app/command_output.h"
#include "app/progress.h"
#include "base/json.h"
#include "dsp/channelizer.h"
#include "features/audio/demod/demodulator_bank.h"
#include "features/audio/wav.h"
#include "settings/layered_config.h"
#include "source/file/recording.h"

/* Short enough for a live pipe. */
static const double read_s = 0.02;

static const char *const flags[TUNING_FIELDS] = {
    "--tune", "--mode", "--low", "--high", "--squelch", "--agc", "--fixed-gain", "--deemphasis"};

struct demod {
    struct tuning tuning;
    struct recording *recording;
    struct recording_info info;
    struct baseband_labels labels;
    uint64_t promised, written; /* samples of sound */
    struct error output_error;
};

static void write_sound(void *context, const struct sound *sound)
{
    struct demod *demod = context;
    size_t count = (size_t)MIN(sound->count, demod->promised - demod->written);
    if (demod->output_error.code == ERROR_NONE)
        output_write(sound->samples, count * sizeof(int16_t), &demod->output_error);
    demod->written += count;
}

static bool check_output(const struct demod *demod, struct error *err)
{
    if (demod->output_error.code != ERROR_NONE)
        *err = demod->output_error;
    return demod->output_error.code == ERROR_NONE;
}

static bool feed(struct demod *demod, struct demodulator_bank *bank, struct error *err)
{
    size_t capacity = (size_t)ceil(read_s * demod->info.labels.sample_rate_hz), count = 0;
    g_autofree void *raw = g_malloc_n(capacity, iq_sample_bytes(demod->labels.format));
    uint64_t length = demod->info.sample_count, done = 0;
    struct progress progress = progress_start(length == RECORDING_LENGTH_UNKNOWN ? 0 : length);
    bool ok = true;
    do {
        ok = recording_read(demod->recording, raw, capacity, &count, err) &&
             demodulator_bank_push(bank, &demod->labels, raw, count, err) &&
             check_output(demod, err);
        done += count;
        progress_update(&progress, done);
    } while (ok && count == capacity);
    progress_finish(&progress);
    return ok && demodulator_bank_flush(bank, err);
}

/* Makes the head true: by a last sample where rounding lost one, or for a pipe by writing it again,
 * if stdout is a file. */
static bool settle_length(struct demod *demod, off_t head_offset, struct error *err)
{
    if (demod->promised != WAV_ENDLESS) {
        while (demod->written < demod->promised)
            write_sound(demod, &(struct sound){.count = SOUND_MAX_SAMPLES});
    } else if (head_offset >= 0 && !(fcntl(STDOUT_FILENO, F_GETFL) & O_APPEND)) {
        struct wav_head head = wav_head_for(demod->written);
        if (pwrite(STDOUT_FILENO, &head, sizeof head, head_offset) != sizeof head)
            return error_set(err, ERROR_SYSTEM, "cannot write the length of the WAV file");
    }
    return check_output(demod, err);
}

static bool write_wav(struct demod *demod, struct demodulator_bank *bank, struct error *err)
{
    uint64_t length = demod->info.sample_count;
    double duration_s = (double)length / demod->info.labels.sample_rate_hz;
    demod->promised = length == RECORDING_LENGTH_UNKNOWN
                          ? WAV_ENDLESS
                          : (uint64_t)llround(duration_s * SOUND_RATE_HZ);
    struct wav_head head = wav_head_for(demod->promised);
    off_t head_offset = lseek(STDOUT_FILENO, 0, SEEK_CUR);
    demodulator_bank_add(bank, &demod->tuning, write_sound, demod);
    return output_write(&head, sizeof head, err) && feed(demod, bank, err) &&
           settle_length(demod, head_offset, err);
}

static bool demodulate(struct demod *demod, const char *device, struct error *err)
{
    struct opencl_context *opencl = opencl_open(device, err);
    struct demodulator_bank *bank =
        opencl ? demodulator_bank_create(opencl, demod->info.labels.sample_rate_hz,
                                         &demod->tuning.mode, err)
               : NULL;
    bool ok = bank && write_wav(demod, bank, err);
    demodulator_bank_destroy(bank);
    opencl_close(opencl);
    return ok;
}

static bool open_input(struct demod *demod, const char *path, const struct settings *settings,
                       struct error *err)
{
    const struct receiver_settings *receiver = &settings->receivers[0];
    struct recording_labels overrides = {.format = receiver->format,
                                         .sample_rate_hz = receiver->sample_rate_hz,
                                         .frequency_hz = receiver->frequency_hz};
    demod->recording = recording_open(path, &overrides, err);
    if (!demod->recording)
        return false;
    demod->info = *recording_get_info(demod->recording);
    const struct recording_labels *labels = &demod->info.labels;
    struct analysis analysis = settings_analysis(receiver, false);
    demod->labels = (struct baseband_labels){labels->format, labels->frequency_hz, analysis.swap_iq,
                                             analysis.remove_dc};
    return channelizer_check_rate(labels->sample_rate_hz, err) &&
           (tuning_check_band(&demod->tuning, labels->frequency_hz, labels->sample_rate_hz, err) ||
            error_set(err, ERROR_INVALID, "--tune: %s%s", err->text,
                      labels->frequency_hz == 0 ? "; --frequency gives the recording's centre"
                                                : ""));
}

static bool read_tuning(const struct command_line *line, struct tuning *tuning, struct error *err)
{
    g_autoptr(cJSON) given = cJSON_CreateObject();
    for (size_t i = 0; i < TUNING_FIELDS; i++) {
        const char *text = command_line_value(line, flags[i] + 2);
        if (text)
            cJSON_AddStringToObject(given, flags[i], text);
    }
    return tuning_read(tuning, given, flags, err) || error_set(err, ERROR_USAGE, "%s", err->text);
}

static bool run(const struct command_line *line, struct error *err)
{
    struct demod demod = {0};
    if (!read_tuning(line, &demod.tuning, err))
        return false;
    if (isatty(STDOUT_FILENO))
        return error_set(err, ERROR_USAGE,
                         "the sound goes to stdout: add > FILE.wav, or | mpv - to hear it");
    struct layered_config *config = settings_from_flags(line);
    bool ok = open_input(&demod, line->operand, settings_values(config), err) &&
              demodulate(&demod, settings_values(config)->opencl, err);
    recording_close(demod.recording);
    settings_free(config);
    return ok;
}

static const struct command_option options[] = {
    {"tune", "HZ", "The frequency to listen to; not an offset from the centre."},
    {"mode", "MODE", "am, nfm, wfm, usb, lsb or cw."},
    {"low", "HZ", "The passband's lower edge, from the tuned frequency."},
    {"high", "HZ", "Its upper edge."},
    {"squelch", "DBFS", "Be silent while the power in the passband is below this."},
    {"agc", "SPEED", "slow (the default), fast or off; not for FM."},
    {"fixed-gain", "DB", "The gain while the AGC is off."},
    {"deemphasis", "US", "FM's time constant in microseconds: 50 for wfm, 0 for nfm."},
    {0},
};

const struct command demod_command = {
    .spec = {.name = "demod",
             .operand = "FILE",
             .summary = "Write one channel of a recording (- for stdin) as 48 kHz WAV",
             .setting_keys = (const char *const[]){"format", "frequency_hz", "sample_rate_hz",
                                                   "swap_iq", "remove_dc", "opencl", NULL},
             .options = options},
    .run = run,
};
