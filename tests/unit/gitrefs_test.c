#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "check.h"
#include "formats/gitrefs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

/* As `git for-each-ref` listed them. */
static const char *list_refs(struct arena *arena, const char *top)
{
    struct gitrepo repo;
    CHECK(gitrepo_open(arena, top, &repo));
    struct gitrefs refs = gitrefs_read(arena, &repo);
    CHECK_TEXT(gitrefs_get(&refs, "HEAD"), "ref: refs/heads/topic");
    AUTO_BUFFER struct buffer text = {0};
    EACH (ref, &refs)
        if (!text_equal(ref->name, "HEAD"))
            buffer_format(&text, "%s %s\n", ref->value, ref->name);
    return buffer_copy(arena, &text);
}

TEST(gitrefs_agree_with_git)
{
    char made[] = "/tmp/gitrefs-XXXXXX";
    CHECK(mkdtemp(made));
    const char *folder = path_real(arena, made);
    const char *data = path_real(arena, "tests/data/git-layouts.tar.gz.base64");
    const char *unpack[] = {"/bin/sh", "-c", "base64 -d \"$1\" | tar -xzC \"$2\"", "sh", data,
                            folder,    NULL};
    AUTO_BUFFER struct buffer output = {0};
    struct error error;
    CHECK(data && process_capture(unpack, 60000, &output, true, &error) == 0);
    struct strings names = text_split(arena, "reftable-sha1 reftable-sha256 files", " ");
    EACH (name, &names) {
        const char *top = path_join(arena, folder, *name);
        CHECK_TEXT(list_refs(arena, top),
                   file_read(arena, arena_format(arena, "%s.refs", top), 1 << 20, NULL));
    }
    CHECK(file_remove_tree(AT_FDCWD, folder, &error));
}

TEST(gitrefs_bound_a_table_that_is_listed_many_times)
{
    /* One block of 1 MiB, in which HEAD is a symbolic reference with a target nearly that long. */
    enum { SIZE = 1 << 20, MIB_READ_AT_MOST = 64 };
    static const char start[] = "REFT\1\0\0\0"
                                "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
                                "r\x10\0\0"
                                "\0\x23HEAD\0\xbe\xfe\x58";
    char *table = arena_alloc(arena, SIZE);
    memset(table, 'a', SIZE - 2);
    memcpy(table, start, sizeof start - 1);
    char made[] = "/tmp/gitrefs-XXXXXX";
    CHECK(mkdtemp(made));
    const char *folder = path_real(arena, made);
    AUTO_BUFFER struct buffer list = {0};
    for (int i = 0; i < 256; i++)
        buffer_add_text(&list, "t\n");
    struct error error;
    CHECK(file_make_folders(path_join(arena, folder, "reftable"), 0700, &error) &&
          file_replace(path_join(arena, folder, "reftable/t"), table, SIZE, 0600, &error) &&
          file_replace(path_join(arena, folder, "reftable/tables.list"), list.bytes, list.length,
                       0600, &error));
    struct gitrefs refs = gitrefs_read(arena, &(struct gitrepo){folder, folder, folder});
    CHECK(file_remove_tree(AT_FDCWD, folder, &error));
    /* The last copy wins, so its place tells how many were read. */
    CHECK(refs.count == 1 && strlen(refs.items[0].value) > SIZE / 2 &&
          refs.items[0].order < MIB_READ_AT_MOST);
}
