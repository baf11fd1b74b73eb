/* Baseband WAV and RF64: I on the left, Q on the right. 8-bit samples have their zero at 128,
 * unless the format is given as cu8. The frequency may be in an auxi chunk. */
#include <math.h>
#include <sndfile.h>
#include <string.h>
#include <unistd.h>

#include "source/file/file_format.h"

static const struct {
    int subtype;
    enum iq_format format;
    size_t stored_bytes;
} subtypes[] = {
    {SF_FORMAT_PCM_U8, IQ_CS8, 2},  {SF_FORMAT_PCM_16, IQ_CS16, 4}, {SF_FORMAT_PCM_24, IQ_CF32, 6},
    {SF_FORMAT_PCM_32, IQ_CF32, 8}, {SF_FORMAT_FLOAT, IQ_CF32, 8},  {SF_FORMAT_DOUBLE, IQ_CF32, 16},
};

static uint32_t read_u32(const uint8_t *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return GUINT32_FROM_LE(value);
}

static bool is_wav(const uint8_t head[WAV_SIGNATURE_BYTES])
{
    return memcmp(head + 8, "WAVE", 4) == 0 &&
           (memcmp(head, "RIFF", 4) == 0 || memcmp(head, "RF64", 4) == 0);
}

bool wav_matches(int fd)
{
    uint8_t head[WAV_SIGNATURE_BYTES];
    return pread(fd, head, sizeof head, 0) == sizeof head && is_wav(head);
}

bool wav_check_pipe(const uint8_t *head, size_t bytes, struct error *err)
{
    return bytes < WAV_SIGNATURE_BYTES || !is_wav(head) ||
           error_set(err, ERROR_INVALID,
                     "the pipe holds a WAV file, but only raw samples can come that way: give the "
                     "file's path");
}

static bool read_encoding(struct file_format *file, const SF_INFO *info, struct error *err)
{
    if (info->channels != 2)
        return error_set(err, ERROR_INVALID, "has %d channel%s; an IQ recording has 2 (I and Q)",
                         info->channels, info->channels == 1 ? "" : "s");
    int subtype = info->format & SF_FORMAT_SUBMASK;
    for (size_t i = 0; i < G_N_ELEMENTS(subtypes); i++) {
        if (subtypes[i].subtype != subtype)
            continue;
        bool is_8_bit = subtype == SF_FORMAT_PCM_U8;
        file->encoding = (struct encoding){
            .format = subtypes[i].format,
            .stored_bytes = subtypes[i].stored_bytes,
            .sndfile_format = is_8_bit ? 0 : subtype | SF_ENDIAN_LITTLE,
            .zero_is_128 = is_8_bit,
        };
        file->encoding_is_certain = true;
        return true;
    }
    return error_set(err, ERROR_INVALID, "holds compressed audio; IQ must be PCM or float");
}

/* The auxi chunk starts with two times. Some recorders fill it with XML instead. */
static double read_auxi_frequency_hz(SNDFILE *sndfile)
{
    enum {
        MONTH_OFFSET = 2,
        FREQUENCY_OFFSET = 32
    };
    uint8_t bytes[FREQUENCY_OFFSET + 4] = {0};
    SF_CHUNK_INFO chunk = {.id = "auxi", .id_size = 4, .datalen = sizeof bytes, .data = bytes};
    SF_CHUNK_ITERATOR *found = sf_get_chunk_iterator(sndfile, &chunk);
    if (!found || sf_get_chunk_data(found, &chunk) != SF_ERR_NO_ERROR)
        return NAN;
    uint32_t frequency_hz = read_u32(bytes + FREQUENCY_OFFSET);
    bool has_time = bytes[MONTH_OFFSET] <= 12 && bytes[MONTH_OFFSET + 1] == 0;
    return has_time && frequency_hz > 0 ? (double)frequency_hz : NAN;
}

static bool starts_chunk(const struct file_format *file, uint64_t offset)
{
    uint8_t head[8];
    if (pread(file->fd, head, sizeof head, (off_t)offset) != sizeof head)
        return false;
    if (memcmp(head, "ID3", 3) == 0 || memcmp(head, "TAG", 3) == 0)
        return true; /* tags that music players append */
    for (int i = 0; i < 4; i++)
        if (!g_ascii_isalnum(head[i]) && head[i] != ' ' && head[i] != '_')
            return false;
    return offset + sizeof head + read_u32(head + 4) <= file->file_bytes;
}

/* A recorder that crashed, or passed 4 GiB, leaves a size that is zero, stale or wrapped. So the
 * size is trusted only if another chunk follows it. */
static void locate_samples(struct file_format *file, uint64_t offset, uint64_t declared_bytes)
{
    bool size_holds = starts_chunk(file, offset + declared_bytes);
    file_format_add_extent(file, offset,
                           size_holds ? declared_bytes
                                      : file->file_bytes - MIN(offset, file->file_bytes));
}

bool wav_read_header(struct file_format *file, struct error *err)
{
    file->container = "WAV";
    SF_INFO info = {0};
    /* A copy, since libsndfile closes the descriptor of a file that it refuses. */
    SNDFILE *sndfile = sf_open_fd(dup(file->fd), SFM_READ, &info, SF_TRUE);
    if (!sndfile)
        return error_set(err, ERROR_INVALID, "has a damaged WAV header: %s", sf_strerror(NULL));

    bool ok = read_encoding(file, &info, err);
    if (ok) {
        sf_seek(sndfile, 0, SEEK_SET);
        locate_samples(file, (uint64_t)lseek(file->fd, 0, SEEK_CUR),
                       (uint64_t)info.frames * file->encoding.stored_bytes);
        file->sample_rate_hz = info.samplerate;
        file->frequency_hz = read_auxi_frequency_hz(sndfile);
    }
    sf_close(sndfile);
    return ok;
}
