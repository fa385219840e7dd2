#include "formats/gitrefs.h"

#include "base/dirents.h"
#include "base/file.h"
#include "base/path.h"
#include "formats/gitbytes.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_FILE = 64 * 1024 * 1024,
    MAX_LIST = 1024 * 1024,
    MAX_NAME = 1024,
    MAX_REFS = 1000 * 1000,
    MAX_TABLES = 256,
    SIGNATURE_TABLE = 0x52454654,  /* "REFT" */
    SIGNATURE_SHA256 = 0x73323536, /* "s256" */
};

enum record_type { RECORD_DELETED, RECORD_ID, RECORD_PEELED, RECORD_SYMBOLIC };

/* A NULL value deletes the name. */
static void add(struct arena *arena, struct gitrefs *refs, const char *name, const char *value)
{
    if (refs->count < MAX_REFS)
        PUSH(arena, refs, (struct gitref){arena_copy(arena, name), value, refs->count});
}

void gitrefs_add_packed(struct arena *arena, struct gitrefs *refs, const char *text)
{
    struct strings lines = text_split(arena, text, "\r\n");
    EACH (line, &lines) {
        size_t digits = strspn(*line, "0123456789abcdef");
        if (digits && (*line)[digits] == ' ')
            add(arena, refs, *line + digits + 1, arena_copy_bytes(arena, *line, digits));
    }
}

void gitrefs_add_loose(struct arena *arena, struct gitrefs *refs, const char *name,
                       const char *text)
{
    if (text && !text_ends_with(name, ".lock"))
        add(arena, refs, name, text_trim(arena, text));
}

static const char *read_value(struct arena *arena, struct gitbytes *records, unsigned type,
                              size_t hash_size)
{
    records->failed |= type > RECORD_SYMBOLIC;
    if (type == RECORD_DELETED)
        return NULL;
    if (type == RECORD_SYMBOLIC) {
        struct gitbytes target = gitbytes_take(records, gitbytes_varint(records));
        return arena_format(arena, "ref: %s",
                            arena_copy_bytes(arena, target.next, gitbytes_left(&target)));
    }
    const char *id = gitbytes_hex(arena, gitbytes_take(records, hash_size));
    gitbytes_take(records, type == RECORD_PEELED ? hash_size : 0);
    return id;
}

/* A name keeps some bytes of the one before it, and adds others. */
static void add_records(struct arena *arena, struct gitrefs *refs, struct gitbytes records,
                        size_t hash_size)
{
    AUTO_BUFFER struct buffer name = {0};
    while (gitbytes_left(&records) && refs->count < MAX_REFS) {
        uint64_t kept = gitbytes_varint(&records);
        uint64_t length_and_type = gitbytes_varint(&records);
        struct gitbytes added = gitbytes_take(&records, length_and_type >> 3);
        gitbytes_varint(&records); /* when it was updated */
        const char *value = read_value(arena, &records, length_and_type & 7, hash_size);
        if (records.failed || kept > name.length || kept + gitbytes_left(&added) > MAX_NAME)
            return;
        buffer_truncate(&name, kept);
        buffer_add(&name, added.next, gitbytes_left(&added));
        add(arena, refs, buffer_text(&name), value);
    }
}

void gitrefs_add_table(struct arena *arena, struct gitrefs *refs, const char *bytes, size_t length)
{
    struct gitbytes table = gitbytes_of(bytes, length);
    const unsigned char *start = table.next; /* the first block's length counts the header in */
    table.failed = gitbytes_number(&table, 4) != SIGNATURE_TABLE;
    uint64_t version = gitbytes_number(&table, 1);
    gitbytes_take(&table, 3 + 8 + 8); /* the size of blocks, and the range of updates */
    bool is_sha256 = version == 2 && gitbytes_number(&table, 4) == SIGNATURE_SHA256;
    for (; gitbytes_number(&table, 1) == 'r'; start = table.next) {
        uint64_t size = gitbytes_number(&table, 3);
        struct gitbytes block = gitbytes_take(&table, size - (size_t)(table.next - start));
        /* It ends with offsets of three bytes each, and their count. */
        struct gitbytes tail = block;
        gitbytes_take(&tail, gitbytes_left(&block) - 2);
        uint64_t offsets = gitbytes_number(&tail, 2);
        add_records(arena, refs, gitbytes_take(&block, gitbytes_left(&block) - 2 - 3 * offsets),
                    is_sha256 ? GIT_SHA256_SIZE : GIT_SHA1_SIZE);
        while (gitbytes_left(&table) && !*table.next)
            table.next++;
    }
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct gitref *)a)->name, ((const struct gitref *)b)->name);
}

static int compare_refs(const void *a, const void *b)
{
    bool is_later = ((const struct gitref *)a)->order > ((const struct gitref *)b)->order;
    int by_name = compare_names(a, b);
    return by_name ? by_name : is_later ? 1 : -1;
}

void gitrefs_settle(struct gitrefs *refs)
{
    if (refs->count)
        qsort(refs->items, refs->count, sizeof *refs->items, compare_refs);
    size_t kept = 0;
    for (size_t i = 0; i < refs->count; i++) {
        const struct gitref *ref = &refs->items[i];
        if (ref->value && (i + 1 == refs->count || compare_names(ref, ref + 1) != 0))
            refs->items[kept++] = *ref;
    }
    refs->count = kept;
}

const char *gitrefs_get(const struct gitrefs *refs, const char *name)
{
    const struct gitref *found = refs->count ? bsearch(&(struct gitref){.name = name}, refs->items,
                                                       refs->count, sizeof *found, compare_names)
                                             : NULL;
    return found ? found->value : NULL;
}

/* False if the folder keeps no tables. */
static bool read_tables(struct arena *arena, struct gitrefs *refs, const char *git_folder)
{
    const char *folder = path_join(arena, git_folder, "reftable");
    const char *list =
        file_read_no_links(arena, path_join(arena, folder, "tables.list"), MAX_LIST, NULL);
    struct strings names = text_split(arena, list ? list : "", "\n");
    size_t left = MAX_FILE; /* for all of them, since the list can name one table many times */
    for (size_t i = 0; i < names.count && i < MAX_TABLES; i++) {
        AUTO_ARENA struct arena scratch = {0};
        size_t length = 0;
        const char *path = path_join(arena, folder, path_name(names.items[i]));
        const char *bytes = file_read_no_links(&scratch, path, left, &length);
        if (!bytes && errno == EFBIG)
            break;
        left -= length;
        if (bytes)
            gitrefs_add_table(arena, refs, bytes, length);
    }
    return list != NULL;
}

static void read_loose(struct arena *arena, struct gitrefs *refs, const char *git_folder,
                       const char *path)
{
    gitrefs_add_loose(arena, refs, path_below(path, git_folder),
                      file_read_no_links(arena, path, PATH_MAX, NULL));
}

static void read_files(struct arena *arena, struct gitrefs *refs, const struct gitrepo *repo)
{
    const char *packed =
        file_read_no_links(arena, path_join(arena, repo->common, "packed-refs"), MAX_FILE, NULL);
    gitrefs_add_packed(arena, refs, packed ? packed : "");
    struct strings folders = {0};
    strings_add(arena, &folders, path_join(arena, repo->common, "refs"));
    for (size_t i = 0; i < folders.count && folders.count < MAX_REFS; i++) {
        struct strings files = dirents_paths(arena, folders.items[i], DT_REG);
        struct strings subfolders = dirents_paths(arena, folders.items[i], DT_DIR);
        EACH (file, &files)
            read_loose(arena, refs, repo->common, *file);
        strings_add_all(arena, &folders, &subfolders);
    }
    read_loose(arena, refs, repo->git_folder, path_join(arena, repo->git_folder, "HEAD"));
}

struct gitrefs gitrefs_read(struct arena *arena, const struct gitrepo *repo)
{
    struct gitrefs refs = {0};
    if (!read_tables(arena, &refs, repo->common))
        read_files(arena, &refs, repo);
    else if (!text_equal(repo->git_folder, repo->common))
        read_tables(arena, &refs, repo->git_folder);
    gitrefs_settle(&refs);
    return refs;
}
