/* One receiver's rtl_tcp port: whom it admits, and its clients. Loop thread. */
#pragma once

#include "features/rtl_tcp/remote_tuning.h"

enum {
    OUTLET_MAX_CLIENTS = 16
};

/* Its strings are borrowed until the loop runs again. */
struct outlet_status {
    const char *id, *address;
    const char *peers[OUTLET_MAX_CLIENTS];
    bool obeys_tuning;
    uint64_t clients, clients_refused, clients_dropped, bytes_sent;
    struct remote_tuning_counts remote_tuning;
};

struct outlet;

/* Listens for the station's receiver of that index. The caller owns the result. */
struct outlet *outlet_open(struct app *app, size_t index, struct error *err);
/* Destroy once the loop has drained. */
void outlet_close(struct outlet *outlet);
void outlet_destroy(struct outlet *outlet);

struct outlet_status outlet_get_status(const struct outlet *outlet);
