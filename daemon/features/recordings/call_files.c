#include "features/recordings/call_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <opusfile.h>
#include <stdio.h>
#include <unistd.h>

#include "features/audio/ogg_opus.h"
#include "features/recordings/calls/presence.h"
#include "features/recordings/recordings.h"

enum {
    /* The index keeps up to this many more calls than the folder has files. */
    SPARE_CALLS = 256
};

/* A burst that is much wider than a call is no part of it, unless it lasts. */
static const double least_shared_s = 0.15;
static const double edge_slack_s = 0.02;

struct call_files {
    struct capture_dir *dir;
    pthread_mutex_t mutex; /* never held across the disk */
    GArray *calls;         /* struct saved_call, by time; the quota may have removed some */
    double longest_s;
    uint64_t last_number;
};

struct call_file {
    struct call_files *files;
    struct saved_call call;
    int fd;
    OggOpusEnc *opus;
    uint64_t reserved_bytes;
    bool has_failed;
};

/* ---- Names ---- */

static void write_name(struct saved_call *call)
{
    int64_t ms = llround(fmax(call->time_s, 0) * 1e3);
    g_autoptr(GDateTime) start = g_date_time_new_from_unix_utc(ms / 1000);
    g_autofree char *time = g_date_time_format(start, "%Y%m%dT%H%M%S");
    g_autofree char *length =
        isnan(call->duration_s) ? g_strdup("") : g_strdup_printf("_%.2fs", call->duration_s);
    g_snprintf(call->name, sizeof call->name, "v%" PRIu64 "_%s.%03dZ_%.5fM_%s%s.opus", call->number,
               time, (int)(ms % 1000), call->frequency_hz / 1e6, recording_mode_names[call->mode],
               length);
}

static bool read_name(const char *name, struct saved_call *call)
{
    g_auto(GStrv) parts = g_strsplit(name, "_", 0);
    guint count = g_strv_length(parts);
    g_autoptr(GDateTime) start = count >= 4 ? g_date_time_new_from_iso8601(parts[1], NULL) : NULL;
    if (!start || strlen(name) >= sizeof call->name)
        return false;
    *call = (struct saved_call){g_ascii_strtoull(parts[0] + 1, NULL, 10),
                                (double)g_date_time_to_unix(start) +
                                    round(g_date_time_get_microsecond(start) / 1e3) / 1e3,
                                count > 4 ? g_ascii_strtod(parts[4], NULL) : NAN,
                                .frequency_hz = round(g_ascii_strtod(parts[2], NULL) * 1e6)};
    g_strlcpy(call->name, name, sizeof call->name);
    for (call->mode = 0; call->mode <= MODE_CW; call->mode++)
        if (g_str_has_prefix(parts[3], recording_mode_names[call->mode]))
            return true;
    return false;
}

static char *path_of(const struct call_files *files, const char *name)
{
    return g_build_filename(capture_dir_folder(files->dir), name, NULL);
}

/* ---- The index ---- */

static struct saved_call *call_at(const struct call_files *files, guint index)
{
    return &g_array_index(files->calls, struct saved_call, index);
}

/* The first that starts at or after that time. */
static guint find_time(const struct call_files *files, double time_s)
{
    guint low = 0, high = files->calls->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (call_at(files, middle)->time_s < time_s)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void forget_removed(struct call_files *files)
{
    guint kept = 0;
    for (guint i = 0; i < files->calls->len; i++)
        if (capture_dir_size_of(files->dir, call_at(files, i)->name) >= 0)
            *call_at(files, kept++) = *call_at(files, i);
    g_array_set_size(files->calls, kept);
}

static void add(struct call_files *files, const struct saved_call *call)
{
    pthread_mutex_lock(&files->mutex);
    if (files->calls->len > capture_dir_get_status(files->dir).count + SPARE_CALLS)
        forget_removed(files);
    g_array_insert_val(files->calls, find_time(files, nextafter(call->time_s, INFINITY)), *call);
    files->longest_s = fmax(files->longest_s, call->duration_s);
    pthread_mutex_unlock(&files->mutex);
}

/* Gives a file its full name, and lists it as a later start would. */
static bool publish(struct call_files *files, const char *old_name, struct saved_call call)
{
    write_name(&call);
    g_autofree char *from = path_of(files, old_name);
    g_autofree char *to = path_of(files, call.name);
    struct saved_call listed;
    if (!read_name(call.name, &listed) || rename(from, to) != 0)
        return false;
    capture_dir_adopt(files->dir, call.name);
    add(files, &listed);
    return true;
}

static void recover(struct call_files *files, const struct saved_call *unfinished)
{
    g_autofree char *path = path_of(files, unfinished->name);
    OggOpusFile *opus = op_open_file(path, NULL);
    struct saved_call call = *unfinished;
    call.duration_s = opus ? (double)op_pcm_total(opus, -1) / SOUND_RATE_HZ : 0;
    op_free(opus);
    if (call.duration_s > 0)
        publish(files, unfinished->name, call);
}

struct call_files *call_files_open(struct capture_dir *dir)
{
    struct call_files *files = g_new(struct call_files, 1);
    *files = (struct call_files){dir, PTHREAD_MUTEX_INITIALIZER,
                                 .calls = g_array_new(false, false, sizeof(struct saved_call))};
    g_autoptr(GPtrArray) names = capture_dir_list_recordings(dir);
    for (guint i = 0; i < names->len; i++) {
        struct saved_call call;
        if (!read_name(names->pdata[i], &call))
            continue;
        files->last_number = MAX(files->last_number, call.number);
        if (isnan(call.duration_s))
            recover(files, &call);
        else
            add(files, &call);
    }
    return files;
}

void call_files_destroy(struct call_files *files)
{
    if (files)
        g_array_unref(files->calls);
    g_free(files);
}

static double shared_s(const struct saved_call *call, const struct call_place *place)
{
    return fmin(call->time_s + call->duration_s, place->time_s + place->duration_s) -
           fmax(call->time_s, place->time_s);
}

bool saved_call_matches(const struct saved_call *call, const struct call_place *place)
{
    struct frequency_range core = mode_core(call->mode, call->frequency_hz), band = place->band;
    bool is_much_wider = band.stop_hz - band.start_hz > 5 * (core.stop_hz - core.start_hz);
    double slack_s = mode_has_carrier(call->mode) ? edge_slack_s : 5 * edge_slack_s;
    double least_s = is_much_wider ? fmin(least_shared_s, call->duration_s - slack_s) : -slack_s;
    return band.start_hz < core.stop_hz && band.stop_hz > core.start_hz &&
           shared_s(call, place) > least_s;
}

double call_files_find(struct call_files *files, const struct call_place *place, GPtrArray *names)
{
    gint first = (gint)names->len;
    double best_distance = INFINITY, held_s = 0;
    pthread_mutex_lock(&files->mutex);
    guint end = find_time(files, place->time_s + place->duration_s + 1);
    for (guint i = find_time(files, place->time_s - files->longest_s - 1); i < end; i++) {
        const struct saved_call *call = call_at(files, i);
        if (!saved_call_matches(call, place) || capture_dir_size_of(files->dir, call->name) < 0)
            continue;
        /* The nearest channel, and on it the call that shares the most time. */
        double distance = round(fabs(call->frequency_hz - place->peak_hz) / 5e3) -
                          shared_s(call, place) / (place->duration_s + 1);
        g_ptr_array_insert(names, distance < best_distance ? first : -1, g_strdup(call->name));
        best_distance = fmin(best_distance, distance);
        held_s += shared_s(call, place) + edge_slack_s;
    }
    pthread_mutex_unlock(&files->mutex);
    return held_s;
}

GArray *call_files_list(struct call_files *files, double from_s, double to_s)
{
    GArray *calls = g_array_new(false, false, sizeof(struct saved_call));
    pthread_mutex_lock(&files->mutex);
    for (guint i = find_time(files, from_s), end = find_time(files, to_s); i < end; i++) {
        int64_t bytes = capture_dir_size_of(files->dir, call_at(files, i)->name);
        call_at(files, i)->bytes = (uint64_t)bytes;
        if (bytes >= 0)
            g_array_append_val(calls, *call_at(files, i));
    }
    pthread_mutex_unlock(&files->mutex);
    return calls;
}

/* ---- Writing ---- */

static bool refused(struct error *err)
{
    return error_set(err, ERROR_SYSTEM, "cannot write the sound: %s", g_strerror(errno));
}

static bool write_all(int fd, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(written, 0);
    }
    return true;
}

/* Takes the pages. */
static bool append(struct call_file *file, GBytes *pages, struct error *err)
{
    g_autoptr(GBytes) taken = pages;
    struct capture_dir *dir = file->files->dir;
    size_t size = 0;
    const char *bytes = g_bytes_get_data(taken, &size);
    if (size == 0 || file->has_failed)
        return !file->has_failed;
    file->has_failed = true;
    if ((double)(file->reserved_bytes + size) > capture_dir_get_status(dir).quota_bytes / 2)
        return error_set(err, ERROR_LIMIT,
                         "a call took half of captures_quota_mb, and was cut off");
    file->reserved_bytes += size;
    if (!capture_dir_reserve(dir, (int64_t)size) || !write_all(file->fd, bytes, size))
        return refused(err);
    file->has_failed = false;
    return true;
}

static void free_file(struct call_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    if (file->opus)
        ope_encoder_destroy(file->opus);
    capture_dir_reserve(file->files->dir, -(int64_t)file->reserved_bytes);
    g_free(file);
}

void call_file_remove(struct call_file *file)
{
    if (!file)
        return;
    g_autofree char *path = path_of(file->files, file->call.name);
    if (file->fd >= 0)
        unlink(path);
    free_file(file);
}

struct call_file *call_file_create(struct call_files *files, const struct tuning *tuning,
                                   double time_s, struct error *err)
{
    struct call_file *file = g_new(struct call_file, 1);
    pthread_mutex_lock(&files->mutex);
    *file = (struct call_file){
        files,
        {++files->last_number, time_s, NAN, tuning->frequency_hz, .mode = tuning->mode},
        .fd = -1};
    pthread_mutex_unlock(&files->mutex);
    write_name(&file->call);
    g_autofree char *path = path_of(files, file->call.name);
    if (g_mkdir_with_parents(capture_dir_folder(files->dir), 0700) == 0)
        file->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file->fd < 0)
        refused(err);
    else
        file->opus = ogg_opus_create_compact(tuning, err);
    if (!file->opus || !append(file, ogg_opus_head(file->opus), err))
        g_clear_pointer(&file, call_file_remove);
    return file;
}

bool call_file_write(struct call_file *file, const int16_t *samples, size_t count,
                     struct error *err)
{
    static const int16_t silence[SOUND_USUAL_SAMPLES];
    for (size_t done = 0; done < count; done += SOUND_USUAL_SAMPLES)
        if (!append(file,
                    ogg_opus_append(file->opus, samples ? samples + done : silence,
                                    MIN(count - done, SOUND_USUAL_SAMPLES)),
                    err))
            return false;
    return true;
}

bool call_file_finish(struct call_file *file, const struct saved_call *call, struct error *err)
{
    struct saved_call named = *call;
    named.number = file->call.number;
    if (append(file, ogg_opus_finish(file->opus), err) && fdatasync(file->fd) != 0)
        refused(err);
    if (!publish(file->files, file->call.name, named)) {
        refused(err);
        call_file_remove(file);
        return false;
    }
    free_file(file);
    return true;
}
