/* libmicrohttpd, loaded on first use: after libmicrohttpd_load(), MHD_NAME() is mhd.NAME(). */
#pragma once

#include "base/error.h"

#include <microhttpd.h>

/* clang-format off */
#define LIBMICROHTTPD_FUNCTIONS(X) \
    X(add_connection) \
    X(add_response_header) \
    X(create_response_from_buffer) \
    X(destroy_response) \
    X(get_connection_info) \
    X(get_daemon_info) \
    X(get_timeout) \
    X(lookup_connection_value) \
    X(queue_response) \
    X(resume_connection) \
    X(run) \
    X(start_daemon) \
    X(suspend_connection)
/* clang-format on */

extern struct libmicrohttpd {
#define X(name) __typeof__(MHD_##name) *name;
    LIBMICROHTTPD_FUNCTIONS(X)
#undef X
} mhd;

bool libmicrohttpd_load(struct error *error);
