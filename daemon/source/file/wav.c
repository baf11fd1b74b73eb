/* Baseband WAV and RF64: I on the left, Q on the right. 8-bit samples have their zero at 128,
 * unless the format is given as cu8. libsndfile reads the format, but not the chunks: it trusts
 * their sizes, and refuses KiwiSDR's many data chunks. */
#include <errno.h>
#include <math.h>
#include <sndfile.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "source/file/file_format.h"

enum {
    MAX_HEAD_BYTES = 1 << 20,
    MAX_NOTE_BYTES = 8192,
    MAX_DATA_CHUNKS = 1 << 22, /* 8 GiB of a KiwiSDR's */
};

static const char *const datatypes[] = {
    [SF_FORMAT_PCM_U8] = "cu8",     [SF_FORMAT_PCM_16] = "ci16_le", [SF_FORMAT_PCM_24] = "ci24_le",
    [SF_FORMAT_PCM_32] = "ci32_le", [SF_FORMAT_FLOAT] = "cf32_le",  [SF_FORMAT_DOUBLE] = "cf64_le",
};

struct chunk {
    char id[5];
    uint64_t offset, bytes; /* of its content */
};

static uint32_t read_u32(const char *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

/* SDR Console's auxi chunk is XML, mostly in UTF-16. */
static double read_xml_frequency_hz(char *note, size_t bytes)
{
    static const char key[] = "RadioCenterFreq=\"";
    char *end = note;
    for (size_t i = 0; i < bytes; i++)
        if (note[i])
            *end++ = note[i];
    *end = '\0';
    const char *found = strstr(note, key);
    return found ? g_ascii_strtod(found + strlen(key), NULL) : 0;
}

/* SpectraVue's auxi chunk, which most recorders follow, has two times and then the frequency.
 * Perseus's rcvr chunk starts with it. Returns 0 for none. */
static double read_frequency_hz(const char *id, char note[MAX_NOTE_BYTES + 1], size_t bytes)
{
    enum {
        MONTH_OFFSET = 2,
        FREQUENCY_OFFSET = 32
    };
    if (g_str_equal(id, "rcvr"))
        return read_u32(note);
    bool has_time = (uint8_t)note[MONTH_OFFSET] <= 12 && note[MONTH_OFFSET + 1] == 0;
    return has_time ? read_u32(note + FREQUENCY_OFFSET) : read_xml_frequency_hz(note, bytes);
}

/* `long_bytes` gets RF64's size of the data. */
static bool read_note(struct file_format *file, const struct chunk *chunk, uint64_t *long_bytes,
                      struct error *err)
{
    if (!g_strv_contains((const char *[]){"auxi", "rcvr", "ds64", NULL}, chunk->id))
        return true;
    char note[MAX_NOTE_BYTES + 1] = {0};
    ssize_t got = file_input_read(file->input, chunk->offset, note,
                                  (size_t)MIN(chunk->bytes, MAX_NOTE_BYTES), err);
    if (got < 0)
        return false;
    double frequency_hz = 0;
    if (g_str_equal(chunk->id, "ds64"))
        *long_bytes =
            MIN(read_u32(note + 8) | (uint64_t)read_u32(note + 12) << 32, INPUT_SIZE_UNKNOWN / 2);
    else
        frequency_hz = read_frequency_hz(chunk->id, note, (size_t)got);
    if (frequency_hz > 0 && isfinite(frequency_hz))
        file->frequency_hz = frequency_hz;
    return true;
}

static bool is_chunk(const struct file_format *file, const struct chunk *chunk)
{
    bool has_name = strspn(chunk->id, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS " _") == 4;
    return g_str_equal(chunk->id, "data") ||
           (has_name && chunk->offset + chunk->bytes <= file->input->size);
}

/* A recorder that crashed, or passed 4 GiB, leaves a size that is zero, stale or wrapped. So that
 * of a lone data chunk is trusted only if another chunk, or a music player's tag, follows it. */
static bool walk_chunks(struct file_format *file, struct error *err)
{
    uint64_t long_bytes = UINT32_MAX;
    bool follows_lone_data = false;
    for (struct chunk chunk = {.offset = SIGNATURE_BYTES};;) {
        char head[8] = {0};
        uint64_t offset = chunk.offset + chunk.bytes + chunk.bytes % 2;
        ssize_t got = file_input_read(file->input, offset, head, sizeof head, err);
        chunk = (struct chunk){.offset = offset + sizeof head, .bytes = read_u32(head + 4)};
        memcpy(chunk.id, head, 4);
        if (got != sizeof head || (file->extents->len > 0 && !is_chunk(file, &chunk))) {
            if (follows_lone_data && !g_str_has_prefix(chunk.id, "ID3") &&
                !g_str_has_prefix(chunk.id, "TAG")) {
                uint64_t start = g_array_index(file->extents, struct extent, 0).offset;
                g_array_set_size(file->extents, 0);
                file_format_add_extent(file, start, UINT64_MAX);
            }
            return got >= 0;
        }
        bool is_data = g_str_equal(chunk.id, "data");
        if (is_data && file->extents->len == MAX_DATA_CHUNKS)
            return error_set(err, ERROR_INVALID, "has over %d data chunks; split it",
                             MAX_DATA_CHUNKS);
        if (is_data && chunk.bytes == UINT32_MAX)
            chunk.bytes = long_bytes;
        if (is_data)
            file_format_add_extent(file, chunk.offset, chunk.bytes);
        else if (!read_note(file, &chunk, &long_bytes, err))
            return false;
        follows_lone_data = is_data && file->extents->len == 1;
        if (file->extents->len == 0 && chunk.offset > MAX_HEAD_BYTES)
            return true;
    }
}

/* Shows libsndfile the file up to its first samples. */
static bool read_info(struct file_format *file, SF_INFO *info, struct error *err)
{
    struct extent first = g_array_index(file->extents, struct extent, 0);
    size_t bytes = (size_t)MIN(first.offset + MIN(first.bytes, 64), MAX_HEAD_BYTES);
    g_autofree char *head = g_malloc0(bytes);
    if (file_input_read(file->input, 0, head, bytes, err) < 0)
        return false;
    if (head[0] == 'B') /* BW64 is RF64 under the ITU's name */
        memcpy(head, (char[]){'R', 'F'}, 2);
    int fd = memfd_create("wav", MFD_CLOEXEC);
    if (fd < 0)
        return error_set(err, ERROR_SYSTEM, "%s", g_strerror(errno));
    bool is_copied = pwrite(fd, head, bytes, 0) == (ssize_t)bytes;
    /* It closes the descriptor, also of a file that it refuses. */
    SNDFILE *sndfile = sf_open_fd(fd, SFM_READ, info, SF_TRUE);
    if (!sndfile)
        return error_set(err, ERROR_INVALID, "has a damaged WAV header: %s", sf_strerror(NULL));
    sf_close(sndfile);
    return is_copied || error_set(err, ERROR_SYSTEM, "no memory for its header");
}

bool wav_read_header(struct file_format *file, struct error *err)
{
    file->container = "WAV";
    SF_INFO info = {0};
    if (!walk_chunks(file, err))
        return false;
    if (file->extents->len == 0)
        return error_set(err, ERROR_INVALID, "has a damaged WAV header: it has no data chunk");
    if (!read_info(file, &info, err))
        return false;
    if (info.channels != 2)
        return error_set(err, ERROR_INVALID, "has %d channel%s; an IQ recording has 2 (I and Q)",
                         info.channels, info.channels == 1 ? "" : "s");
    size_t subtype = info.format & SF_FORMAT_SUBMASK;
    if (subtype >= G_N_ELEMENTS(datatypes) || !datatypes[subtype])
        return error_set(err, ERROR_INVALID, "holds compressed audio; IQ must be PCM or float");
    file->encoding_is_certain = encoding_parse(datatypes[subtype], &file->encoding);
    file->encoding.zero_is_128 = subtype == SF_FORMAT_PCM_U8;
    file->sample_rate_hz = info.samplerate;
    return true;
}
