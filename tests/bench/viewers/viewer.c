#include "viewer.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    OPCODE_TEXT = 1,
    OPCODE_BINARY = 2,
    OPCODE_CLOSE = 8,
    FINAL_BIT = 0x80,
    MASK_BIT = 0x80,
    LENGTH_IN_16_BITS = 126,
    FLAG_SAMPLES_LOST = 1,
    READ_BYTES = 1 << 19,
};

/* As in docs/api.md, on a little-endian machine. */
struct frame_header {
    uint8_t version, encoding, traces, flags;
    uint32_t bins;
    double time_s, start_hz, bin_hz;
    uint64_t first_sample;
    uint32_t ffts, sequence, payload_offset;
    float duration_s, noise_bandwidth_hz, sample_rate_hz;
};

static bool send_all(int fd, const void *bytes, size_t size, struct error *err)
{
    return send(fd, bytes, size, MSG_NOSIGNAL) == (ssize_t)size ||
           error_set(err, ERROR_SYSTEM, "cannot send: %s", g_strerror(errno));
}

bool viewer_open(struct viewer *viewer, uint16_t port, struct error *err)
{
    static const char handshake[] = "GET /api/v1/receivers/main/stream HTTP/1.1\r\n"
                                    "Host: 127.0.0.1\r\n"
                                    "Connection: Upgrade\r\n"
                                    "Upgrade: websocket\r\n"
                                    "Sec-WebSocket-Version: 13\r\n"
                                    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n";
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int on = 1;
    *viewer = (struct viewer){socket(AF_INET, SOCK_STREAM, 0), .unparsed = g_byte_array_new()};
    if (viewer->fd < 0 || setsockopt(viewer->fd, SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof on) != 0 ||
        connect(viewer->fd, (struct sockaddr *)&address, sizeof address) != 0)
        return error_set(err, ERROR_SYSTEM, "cannot connect: %s", g_strerror(errno));
    return send_all(viewer->fd, handshake, sizeof handshake - 1, err);
}

void viewer_close(struct viewer *viewer)
{
    if (!viewer->unparsed)
        return;
    close(viewer->fd);
    g_byte_array_unref(viewer->unparsed);
}

/* A mask of zeros leaves the text as it is. */
static bool send_text(int fd, const char *text, struct error *err)
{
    size_t size = strlen(text);
    uint8_t header[8] = {FINAL_BIT | OPCODE_TEXT, MASK_BIT | LENGTH_IN_16_BITS,
                         (uint8_t)(size >> 8), (uint8_t)size};
    g_autoptr(GByteArray) message = g_byte_array_new();
    if (size < LENGTH_IN_16_BITS) {
        header[1] = (uint8_t)(MASK_BIT | size);
        header[3] = 0;
    }
    g_byte_array_append(message, header, size < LENGTH_IN_16_BITS ? 6 : 8);
    g_byte_array_append(message, (const guint8 *)text, (guint)size);
    return send_all(fd, message->data, message->len, err);
}

bool viewer_send(const struct viewer *viewer, const char *view, struct error *err)
{
    return send_text(viewer->fd, view, err);
}

/* The arrival time is the kernel's, so that it does not matter how late this program looks. */
static bool receive(struct viewer *viewer, double *arrival_s, struct error *err)
{
    uint8_t bytes[READ_BYTES];
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct timespec))];
    struct iovec vector = {bytes, sizeof bytes};
    struct msghdr message = {.msg_iov = &vector,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t size = recvmsg(viewer->fd, &message, MSG_DONTWAIT);
    if (size <= 0)
        return error_set(err, ERROR_SYSTEM, "the daemon hung up on a viewer");
    g_byte_array_append(viewer->unparsed, bytes, (guint)size);
    struct timespec stamp;
    if (CMSG_FIRSTHDR(&message))
        memcpy(&stamp, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof stamp);
    else
        clock_gettime(CLOCK_REALTIME, &stamp);
    *arrival_s = (double)stamp.tv_sec + (double)stamp.tv_nsec * 1e-9;
    return true;
}

static void count_frame(struct viewer *viewer, const uint8_t *payload, double arrival_s,
                        struct totals *totals)
{
    struct frame_header header;
    memcpy(&header, payload, sizeof header);
    /* With half overlap, the last FFT reaches one hop past the frame's duration. */
    double hop_s = (double)header.duration_s / header.ffts;
    double latency_s = arrival_s - (header.time_s + header.duration_s + hop_s);
    g_array_append_val(totals->latencies_s, latency_s);
    totals->frames++;
    totals->bins += header.bins;
    totals->frames_with_lost_samples += header.flags & FLAG_SAMPLES_LOST;
    if (viewer->has_frame)
        totals->frames_missed += header.sequence - viewer->sequence - 1;
    viewer->has_frame = true;
    viewer->sequence = header.sequence;
    viewer->frames++;
}

static bool take_text(struct viewer *viewer, const uint8_t *payload, size_t size, struct error *err)
{
    g_autofree char *text = g_strndup((const char *)payload, size);
    /* Messages that the network or a busy machine bunches up may pass the limit. */
    if (strstr(text, "\"type\":\"error\"") && !strstr(text, "max_messages_per_s"))
        return error_set(err, ERROR_INVALID, "the daemon said %s", text);
    if (strstr(text, "\"type\":\"view\"")) {
        viewer->has_view = true;
        viewer->has_frame = false; /* another view has its own sequence */
    }
    return true;
}

static bool take_messages(struct viewer *viewer, double arrival_s, struct totals *totals,
                          struct error *err)
{
    for (GByteArray *unparsed = viewer->unparsed; unparsed->len >= 4;) {
        const uint8_t *bytes = unparsed->data;
        size_t start = bytes[1] == LENGTH_IN_16_BITS ? 4 : 2;
        size_t size = start == 4 ? (size_t)bytes[2] << 8 | bytes[3] : bytes[1];
        if (bytes[1] > LENGTH_IN_16_BITS) {
            start = 10;
            if (unparsed->len < start)
                break;
            size = (size_t)bytes[7] << 16 | (size_t)bytes[8] << 8 | bytes[9];
        }
        int opcode = bytes[0] & ~FINAL_BIT;
        if (opcode == OPCODE_CLOSE)
            return error_set(err, ERROR_INVALID, "the daemon closed a viewer");
        if (unparsed->len < start + size)
            break;
        if (opcode == OPCODE_TEXT && !take_text(viewer, bytes + start, size, err))
            return false;
        if (opcode == OPCODE_BINARY && viewer->has_view && size >= sizeof(struct frame_header))
            count_frame(viewer, bytes + start, arrival_s, totals);
        totals->bytes += start + size;
        g_byte_array_remove_range(unparsed, 0, (guint)(start + size));
    }
    return true;
}

static bool take_handshake(struct viewer *viewer, const char *view, struct error *err)
{
    g_autofree char *text = g_strndup((const char *)viewer->unparsed->data, viewer->unparsed->len);
    const char *end = strstr(text, "\r\n\r\n");
    if (!end)
        return true;
    if (!g_str_has_prefix(text, "HTTP/1.1 101"))
        return error_set(err, ERROR_LIMIT, "the daemon refused a viewer: %s", end + 4);
    g_byte_array_remove_range(viewer->unparsed, 0, (guint)(end + 4 - text));
    viewer->is_upgraded = true;
    return send_text(viewer->fd, view, err);
}

bool viewer_read(struct viewer *viewer, const char *view, struct totals *totals, struct error *err)
{
    double arrival_s = 0;
    if (!receive(viewer, &arrival_s, err))
        return false;
    if (!viewer->is_upgraded && !take_handshake(viewer, view, err))
        return false;
    return !viewer->is_upgraded || take_messages(viewer, arrival_s, totals, err);
}
