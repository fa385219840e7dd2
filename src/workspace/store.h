/* A workspace's checkpoints on disk, in STATE/workspaces/ID/checkpoints:
 *
 *   N.checkpoint   checkpoint N, as its differences from a base; it exists once this file does
 *   N.base         a whole listing, which many checkpoints share
 *   N.tar          what was new in checkpoint N; later ones refer to it
 *   undoing        the latest undo, and whether it has finished
 *   journal        its steps, while it runs
 *
 * A file is on the disk before anything refers to it, and is removed after the last that does. */
#pragma once

#include "policy/settings/settings.h"
#include "workspace/manifest.h"

enum store_access { STORE_READ, STORE_WRITE };

struct store {
    struct arena arena;
    const char *path;
    int folder;                 /* holds the lock; -1 if nothing is stored and we only read */
    struct numbers checkpoints; /* newest first */
    struct folder_id project;   /* of the folder at the workspace's path now; zero if none is */
};

/* An undo that has begun. */
struct undo_record {
    uint64_t target; /* 0: there is none */
    uint64_t saved;  /* the state before it began */
    uint64_t last;   /* the state before its last attempt */
    uint64_t paths;  /* a checksum of those that were asked for */
    bool finished;
};

/* `workspace` is where its files are. Waits for the lock. Call store_close() whatever the result.
 */
bool store_open(struct store *store, const char *workspace, enum store_access access,
                struct error *error);
void store_unlock(struct store *store);
void store_close(struct store *store);

#define AUTO_STORE __attribute__((cleanup(store_close)))

static inline bool store_lacks_space(int code)
{
    return code == ENOSPC || code == EDQUOT;
}

/* Zero if it is missing. */
struct folder_id store_identify(const char *folder);

/* 0 if there is none. */
uint64_t store_newest(const struct store *store);
/* For each of `checkpoints`, the bytes that it adds to those before it. They make up the whole. */
const uint64_t *store_shares(struct arena *arena, const struct store *store);
/* The checkpoint that the user's `id` names. */
bool store_find(const struct store *store, const char *id, uint64_t *number, struct error *error);
/* All but the listings. */
bool store_describe(struct arena *arena, const struct store *store, uint64_t number,
                    struct manifest *manifest, struct error *error);
/* False too if there is no such checkpoint. */
bool store_is_foreign(const struct store *store, uint64_t number);
bool store_load(struct arena *arena, const struct store *store, uint64_t number,
                struct manifest *manifest, struct error *error);
/* Adds or replaces a checkpoint, at one stroke. Gives it a new base if it has outgrown its own. */
bool store_commit(struct store *store, struct manifest *manifest, struct error *error);

struct undo_record store_latest_undo(const struct store *store);
/* The same, only if it is unfinished and this project's. */
struct undo_record store_unfinished_undo(const struct store *store);
/* Needs no lock. */
void store_warn_if_unfinished(const struct store *store);
const char *store_journal(struct store *store);
bool store_note_undo(struct store *store, const struct undo_record *record, struct error *error);
void store_end_undo(struct store *store, struct undo_record *record);

/* A little space is held back while the disk has plenty, so that undo works on a full one. */
void store_hold_reserve(const struct store *store);
/* False if there was none to give up. */
bool store_release_reserve(const struct store *store);

struct store_name {
    char text[40];
};

/* `kind` is "checkpoint", "base" or "tar". */
struct store_name store_name(uint64_t number, const char *kind);
/* The numbers of the files of that kind, highest first. */
bool store_list(struct arena *arena, const struct store *store, const char *kind,
                struct numbers *numbers, struct error *error);
/* The index of `number` in such a list; its count if it is not there. */
size_t store_index(const struct numbers *numbers, uint64_t number);
/* 0 if it is missing. */
uint64_t store_size(const struct store *store, uint64_t number, const char *kind);
void store_remove(const struct store *store, uint64_t number, const char *kind);
