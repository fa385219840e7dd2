/* libcurl, loaded on first use: after libcurl_load(), curl_NAME() is libcurl.NAME(). */
#pragma once

#include "base/error.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

/* clang-format off */
#define LIBCURL_FUNCTIONS(X) \
    X(easy_cleanup) \
    X(easy_getinfo) \
    X(easy_init) \
    X(easy_perform) \
    X(easy_recv) \
    X(easy_send) \
    X(easy_reset) \
    X(easy_setopt) \
    X(easy_strerror) \
    X(multi_add_handle) \
    X(multi_info_read) \
    X(multi_init) \
    X(multi_perform) \
    X(multi_poll) \
    X(multi_remove_handle) \
    X(slist_append) \
    X(slist_free_all)
/* clang-format on */

extern struct libcurl {
#define X(name) __typeof__(curl_##name) *name;
    LIBCURL_FUNCTIONS(X)
#undef X
} libcurl;

bool libcurl_load(struct error *error);
