#include "features/decoders/decoder.h"

#include <math.h>
#include <string.h>

#include "features/decoders/decoder_list.h"

enum {
    MAX_MESSAGES = 100
};

static const cJSON *member(const struct decoder *decoder, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(decoder->entry, key);
}

void decoder_init(struct decoder *decoder, const cJSON *entry)
{
    *decoder = (struct decoder){.entry = cJSON_IsString(entry) ? cJSON_CreateObject()
                                                               : cJSON_Duplicate(entry, true)};
    if (cJSON_IsString(entry))
        cJSON_AddStringToObject(decoder->entry, "name", entry->valuestring);
    decoder->name = member(decoder, "name")->valuestring;
    decoder->kind = member(decoder, "command") ? &own_command_kind : decoder_preset(decoder->name);
}

void decoder_clear(struct decoder *decoder)
{
    cJSON_Delete(decoder->entry);
}

const char *decoder_program(const struct decoder *decoder)
{
    const cJSON *command = member(decoder, "command");
    return command ? command->child->valuestring : decoder->kind->name;
}

bool decoder_signal_is(const struct decoder_signal *signal, const char *const *modulations)
{
    return g_strv_contains(modulations, signal->modulation ? signal->modulation : "unknown");
}

/* Clipping and a strong signal's skirts widen a 25 kHz channel. */
bool decoder_suits_narrow_fm(const struct decoder_signal *signal)
{
    return !(signal->bandwidth_hz > 50e3) &&
           decoder_signal_is(signal, (const char *[]){"fm", "fsk", "unknown", NULL});
}

bool decoder_takes(const struct decoder *decoder, const struct decoder_signal *signal)
{
    const cJSON *start = member(decoder, "start_hz"), *listed = member(decoder, "modulations");
    if (start && !(signal->frequency_hz >= start->valuedouble &&
                   signal->frequency_hz < member(decoder, "stop_hz")->valuedouble))
        return false;
    if (!listed)
        return !decoder->kind->suits || decoder->kind->suits(signal);
    for (const cJSON *item = listed->child; item; item = item->next)
        if (decoder_signal_is(signal, (const char *[]){item->valuestring, NULL}))
            return true;
    return false;
}

bool decoding_run(struct decoding *decoding, size_t child, const char *first, const char *last,
                  struct child_job job, struct error *err)
{
    struct decoder *decoder = decoding->decoder;
    const cJSON *own = member(decoder, member(decoder, "command") ? "command" : "arguments");
    g_auto(GStrv) first_words = g_strsplit(first, " ", 0);
    g_auto(GStrv) last_words = g_strsplit(last, " ", 0);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)first_words);
    for (const cJSON *item = own ? own->child : NULL; item; item = item->next)
        g_strv_builder_add(builder, item->valuestring);
    g_strv_builder_addv(builder, (const char **)last_words);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    job.arguments = (const char *const *)arguments;
    job.timeout_s = decoding->timeout_s;
    job.is_cancelled = decoding->is_cancelled;
    return child_run(&decoder->children[child], &job, err);
}

/* Some sensors number the copies of one reading. */
static bool is_repeat(const cJSON *a, const cJSON *b)
{
    for (a = a->child, b = b->child; a && b; a = a->next, b = b->next)
        if (!g_str_equal(a->string, b->string) ||
            !(g_str_equal(a->string, "sequence_num") || cJSON_Compare(a, b, true)))
            return false;
    return !a && !b;
}

void decoding_add(struct decoding *decoding, cJSON *fields, double offset_s)
{
    g_autoptr(cJSON) given = fields;
    g_autoptr(cJSON) message = cJSON_CreateObject();
    cJSON_AddStringToObject(message, "decoder", decoding->decoder->name);
    cJSON_DeleteItemFromObjectCaseSensitive(given, "decoder");
    while (given->child)
        cJSON_AddItemToArray(message, cJSON_DetachItemViaPointer(given, given->child));

    GArray *messages = decoding->messages;
    for (guint i = 0; i < messages->len; i++)
        if (is_repeat(g_array_index(messages, struct decoder_message, i).fields, message))
            return;
    if (messages->len == MAX_MESSAGES) {
        error_set(&decoding->rubbish, ERROR_INVALID,
                  "printed more than %d messages for one transmission", MAX_MESSAGES);
        return;
    }
    struct decoder_message added = {offset_s, g_steal_pointer(&message)};
    g_array_append_val(messages, added);
}

bool decoding_check_text(struct decoding *decoding, const char *line, size_t length)
{
    if (length > CHILD_MAX_LINE_BYTES)
        return error_set(&decoding->rubbish, ERROR_INVALID, "printed a line of more than %d bytes",
                         CHILD_MAX_LINE_BYTES);
    return g_utf8_validate(line, (gssize)length, NULL) ||
           error_set(&decoding->rubbish, ERROR_INVALID, "printed a line that is not UTF-8 text");
}

/* An error does not quote the line, which may be private and would go to the log. */
cJSON *decoding_read_json(struct decoding *decoding, const char *line, size_t length,
                          double *offset_s)
{
    if (!decoding_check_text(decoding, line, length))
        return NULL;
    struct error ignored;
    g_autoptr(cJSON) fields = json_parse(line, length, &ignored);
    /* It must still be readable as a part of an event, in a list of events. */
    g_autofree char *nested = g_strconcat("[[[[[[[[", line, "]]]]]]]]", NULL);
    g_autoptr(cJSON) whole = fields ? json_parse(nested, strlen(nested), &ignored) : NULL;
    if (!cJSON_IsObject(fields) || !whole) {
        error_set(&decoding->rubbish, ERROR_INVALID,
                  "printed a line that is not a JSON object, or is nested too deeply");
        return NULL;
    }
    const char *time = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(fields, "time"));
    *offset_s = time && time[0] == '@' ? g_ascii_strtod(time + 1, NULL) : NAN;
    cJSON_DeleteItemFromObjectCaseSensitive(fields, "time");
    return g_steal_pointer(&fields);
}

void decoding_put_text(cJSON *fields, const char *key, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    cJSON_AddStringToObject(fields, key, valid);
}
