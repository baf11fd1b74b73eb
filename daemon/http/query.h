/* Reads a request's query by a table, and refuses what is not in it. Loop thread. */
#pragma once

#include "base/error.h"
#include "http/request.h"

/* Each comment gives the type of the value. */
enum query_type {
    QUERY_HZ,      /* double */
    QUERY_NUMBER,  /* double */
    QUERY_SECONDS, /* double */
    QUERY_TIME,    /* double: UTC seconds */
    QUERY_WHOLE,   /* double */
    QUERY_SWITCH,  /* bool */
    QUERY_CHOICE,  /* int, or an enum: an index into `choices` */
    QUERY_TEXT,    /* const char *, borrowed from the request */
};

struct query_parameter {
    const char *name; /* NULL ends the table */
    enum query_type type;
    void *value; /* keeps its default where the parameter is absent; NULL to accept and ignore */
    double min, max;  /* inclusive; not checked if they are equal. `max` may be INFINITY. */
    const char *unit; /* that may follow a QUERY_NUMBER; may be NULL */
    const char *const *choices;
};

/* An error names the parameter. */
bool query_read(const struct http_request *request, const struct query_parameter *parameters,
                struct error *err);
