/* libarchive, loaded on first use: after libarchive_load(), archive_NAME() is libarchive.NAME(). */
#pragma once

#include "base/error.h"

#include <archive.h>
#include <archive_entry.h>

/* clang-format off */
#define LIBARCHIVE_FUNCTIONS(X) \
    X(entry_copy_pathname) \
    X(entry_copy_symlink) \
    X(entry_filetype) \
    X(entry_free) \
    X(entry_hardlink) \
    X(entry_new) \
    X(entry_pathname) \
    X(entry_set_gid) \
    X(entry_set_mode) \
    X(entry_set_mtime) \
    X(entry_set_pathname) \
    X(entry_set_size) \
    X(entry_set_symlink) \
    X(entry_set_uid) \
    X(entry_size) \
    X(error_string) \
    X(filter_bytes) \
    X(read_data) \
    X(read_free) \
    X(read_new) \
    X(read_next_header) \
    X(read_open_fd) \
    X(read_open_memory) \
    X(read_support_filter_bzip2) \
    X(read_support_filter_compress) \
    X(read_support_filter_gzip) \
    X(read_support_filter_lz4) \
    X(read_support_filter_lzip) \
    X(read_support_filter_lzma) \
    X(read_support_filter_xz) \
    X(read_support_filter_zstd) \
    X(read_support_format_tar) \
    X(write_close) \
    X(write_data) \
    X(write_free) \
    X(write_header) \
    X(write_new) \
    X(write_open) \
    X(write_open_fd) \
    X(write_set_bytes_per_block) \
    X(write_set_format_gnutar)
/* clang-format on */

extern struct libarchive {
#define X(name) __typeof__(archive_##name) *name;
    LIBARCHIVE_FUNCTIONS(X)
#undef X
} libarchive;

bool libarchive_load(struct error *error);
