/* What a listener asks to hear: a query's text, or a message on the socket. */
#include "features/audio/demod/tuning.h"

#include <math.h>

#include "base/json.h"
#include "fuzz.h"

void fuzz_tuning(const struct input *input)
{
    struct error err = {0};
    g_autoptr(cJSON) message = json_parse(input->bytes, input->size, &err);
    g_autoptr(cJSON) query = split_query(input->text);
    struct tuning tuning;
    if (!succeeded(
            tuning_read(&tuning, cJSON_IsObject(message) ? message : query, tuning_keys, &err),
            &err))
        return;
    g_assert_true(isfinite(tuning.frequency_hz) && tuning.mode <= MODE_CW && tuning.agc <= AGC_OFF);
    g_assert_true(tuning.low_hz < tuning.high_hz && tuning.high_hz - tuning.low_hz < 1e6);
    g_assert_true(isfinite(tuning.gain_db) && tuning.deemphasis_us >= 0 &&
                  !isinf(tuning.squelch_dbfs));
    succeeded(tuning_check_band(&tuning, 100e6, 2.4e6, &err), &err);

    g_autoptr(cJSON) answer = tuning_to_json(&tuning);
    g_autofree char *text = cJSON_PrintUnformatted(answer);
    g_autoptr(cJSON) echo = cJSON_Parse(text);
    g_assert_true(tuning_update(&tuning, echo, tuning_keys, &err));
}
