/* A command from the config file. Each cut gets a new process. */
#include <math.h>

#include "features/decoders/decoder.h"
#include "features/decoders/waveform.h"

struct reading {
    struct decoding *decoding;
    double lead_in_s;
};

static bool on_json_line(void *context, const char *line, size_t length)
{
    const struct reading *reading = context;
    double time_s;
    cJSON *fields = decoding_read_json(reading->decoding, line, length, &time_s);
    if (fields)
        decoding_add(reading->decoding, fields,
                     isfinite(time_s) ? fmax(time_s - reading->lead_in_s, 0) : NAN);
    return false;
}

static bool on_text_line(void *context, const char *line, size_t length)
{
    const struct reading *reading = context;
    if (decoding_check_text(reading->decoding, line, length)) {
        cJSON *fields = cJSON_CreateObject();
        cJSON_AddStringToObject(fields, "text", line);
        decoding_add(reading->decoding, fields, NAN);
    }
    return false;
}

static bool has_value(const cJSON *entry, const char *key, const char *value)
{
    return g_str_equal(cJSON_GetObjectItemCaseSensitive(entry, key)->valuestring, value);
}

static bool decode(struct decoding *decoding, struct error *err)
{
    const cJSON *entry = decoding->decoder->entry;
    double rate_hz = cJSON_GetObjectItemCaseSensitive(entry, "sample_rate_hz")->valuedouble;
    enum iq_format format = has_value(entry, "input", "cu8")    ? IQ_CU8
                            : has_value(entry, "input", "cs16") ? IQ_CS16
                                                                : IQ_CF32;
    g_autoptr(GByteArray) input = g_byte_array_new();
    struct reading reading = {.decoding = decoding};
    if (has_value(entry, "input", "fm"))
        waveform_add_fm(input, decoding->cut, rate_hz);
    else
        reading.lead_in_s = waveform_add_iq(input, decoding->cut, rate_hz, format, 1);

    struct child_job job = {.input = input,
                            .on_line =
                                has_value(entry, "output", "json") ? on_json_line : on_text_line,
                            .context = &reading};
    if (!decoding_run(decoding, 0, "", "", job, err))
        return false;
    /* With no message either, nothing shows that it works. */
    if (decoding->rubbish.code && decoding->messages->len == 0)
        return error_set(err, ERROR_INVALID, "%s", decoding->rubbish.text);
    return true;
}

const struct decoder_kind own_command_kind = {.decode = decode};
