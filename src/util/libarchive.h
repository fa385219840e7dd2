/* libarchive, loaded on first use: after libarchive_load(), archive_NAME() is libarchive.NAME(). */
#pragma once

#include "util/error.h"

#include <archive.h>
#include <archive_entry.h>

/* clang-format off */
#define LIBARCHIVE_FUNCTIONS(X) \
    X(entry_copy_pathname) \
    X(entry_copy_symlink) \
    X(entry_free) \
    X(entry_new) \
    X(entry_pathname) \
    X(entry_set_gid) \
    X(entry_set_mode) \
    X(entry_set_mtime) \
    X(entry_set_pathname) \
    X(entry_set_size) \
    X(entry_set_uid) \
    X(error_string) \
    X(read_data) \
    X(read_free) \
    X(read_new) \
    X(read_next_header) \
    X(write_close) \
    X(write_data) \
    X(write_free) \
    X(write_header) \
    X(write_new) \
    X(write_open) \
    X(write_set_bytes_per_block) \
    X(write_set_format_gnutar)
/* clang-format on */

extern struct libarchive {
#define X(name) __typeof__(archive_##name) *name;
    LIBARCHIVE_FUNCTIONS(X)
#undef X
} libarchive;

bool libarchive_load(struct error *error);
