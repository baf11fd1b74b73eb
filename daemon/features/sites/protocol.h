/* What a site says of itself, and its live frames, as they are sent. What is read is not trusted.
 * Any thread. */
#pragma once

#include "base/json.h"
#include "receiver/remote.h"

enum {
    SITE_MAX_DESCRIPTION_BYTES = 4096,
    SITE_MAX_BINS = 1 << 20,
    SITE_MAX_FPS = 50,
    SITE_MAX_BINS_PER_S = 1 << 19,
    SITE_MAX_URL_BYTES = 256,
};

struct site_position {
    double latitude, longitude; /* degrees north and east; both NAN if unknown */
};

/* Texts are one line of UTF-8, and empty if there is none. */
struct site_description {
    enum source_state state;
    char error[256], name[128], device[128];
    char url[SITE_MAX_URL_BYTES]; /* http or https */
    struct site_position position;
    bool is_radio, is_synthetic;
    bool has_layout;
    struct remote_layout layout; /* of generation 0 */
};

/* The caller owns the result. */
cJSON *site_description_to_json(const struct site_description *description);
cJSON *site_position_to_json(struct site_position position);
bool site_description_from_json(const cJSON *json, struct site_description *description,
                                struct error *err);
bool site_description_read(const void *payload, size_t size, struct site_description *description,
                           struct error *err);
bool site_url_is_valid(const char *url);
/* Copies as much as fits, with a space for each control character. Accepts NULL. */
void site_copy_text(char *to, size_t size, const char *text);

/* What comes before the levels. */
struct site_frame_head {
    double sent_s; /* UTC by the site's clock */
    uint32_t sequence;
    struct remote_layout layout;
    struct source_levels levels;
    uint64_t samples_dropped;

    /* Only reading uses these two. */
    struct frame_info info;
    double step_db;
};

/* Takes the coarse steps if it would else pass `wanted_bytes`. The caller owns the result. */
GBytes *site_frame_write(const struct site_frame_head *head, const struct frame *frame,
                         size_t wanted_bytes);
/* Returns the size of the head, or 0. */
size_t site_frame_read_head(const void *payload, size_t size, struct site_frame_head *head,
                            struct error *err);
/* From the rest of the payload. All its numbers are finite, but for an unknown gain or calibration.
 * The caller owns the result. */
struct frame *site_frame_read_levels(const struct site_frame_head *head, const void *rest,
                                     size_t size, struct error *err);
