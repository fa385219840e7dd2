/* Tar files for and from an engine, through libarchive. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <sys/types.h>

struct archive;
struct archive_entry;

/* A plain tar being written to a file that has no name, so that a kill leaves nothing. */
struct tar {
    int fd;
    struct archive *writer;
};

/* clang-format off */
#define TAR_NONE {.fd = -1}
/* clang-format on */
#define AUTO_TAR __attribute__((cleanup(tar_free)))

bool tar_start(struct tar *tar, struct error *error);
/* Owned by root. `mode` holds the type too; `content` is a file's bytes or a link's target. */
bool tar_add(struct tar *tar, const char *name, mode_t mode, const char *content, size_t length,
             struct error *error);
bool tar_add_text(struct tar *tar, const char *name, const char *text, struct error *error);
bool tar_add_header(struct tar *tar, struct archive_entry *entry, struct error *error);
bool tar_add_bytes(struct tar *tar, const void *bytes, size_t length, struct error *error);
/* Afterwards `fd` is at the start of the whole file. */
bool tar_finish(struct tar *tar, struct error *error);
void tar_free(struct tar *tar);

/* The content of a tar's first entry; "" unless that is a regular file. NULL on an error. */
const char *tar_first_text(struct arena *arena, const struct buffer *bytes, struct error *error);
/* libarchive's last message. */
const char *tar_last_error(struct archive *archive);

/* repack.c */
/* `input` holds a tar, compressed or not. */
bool repack_archive(int input, struct tar *tar, struct error *error);
