/* Git's files in a workspace are hostile: its index, its references, and its configuration. */
#include "base/file.h"
#include "base/path.h"
#include "formats/gitbytes.h"
#include "formats/gitconfig.h"
#include "formats/gitindex.h"
#include "formats/gitrefs.h"
#include "formats/scrub.h"
#include "formats/secret.h"
#include "fuzz.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define TEN "\0\0\0\0\0\0\0\0\0\0"
#define FIXED TEN TEN TEN TEN TEN TEN
#define SHARED_ID "aaaaaaaaaaaaaaaaaaaa"
#define SHARED_NAME "sharedindex.6161616161616161616161616161616161616161"
/* A marker, and one literal word with that last byte. */
#define BITMAP(byte)   \
    "\0\0\0\2\0\0\0\2" \
    "\0\0\0\2\0\0\0\0" \
    "\0\0\0\0\0\0\0" byte "\0\0\0\0"

const struct fuzz_seed fuzz_seeds[] = {
    FUZZ_SEED("DIRC\0\0\0\2\0\0\0\1" FIXED "\0\6a/.env\0\0\0\0"),
    FUZZ_SEED("DIRC\0\0\0\3\0\0\0\1" FIXED "\x40\6\x20\0a/.env\0\0"),
    FUZZ_SEED("DIRC\0\0\0\4\0\0\0\2" FIXED "\0\3\0a/b\0" FIXED "\0\6\1.env\0"),
    FUZZ_SEED("DIRC\0\0\0\2\0\0\0\2" FIXED "\0\0\0\0" FIXED "\0\1a\0"
              "link\0\0\0\x4c" SHARED_ID BITMAP("\1") BITMAP("\2") TEN TEN),
    FUZZ_SEED("REFT\2\0\x10\0" TEN "\0\0\0\0\0\0s256r\0\0\x6a\0\x0a"
              "a\0" FIXED "\0\0\0\0"
              "\0\x08"
              "b\0\0\0\0\0\0\0"),
    FUZZ_SEED("0123abcd refs/heads/a\n^0123\n"),
    FUZZ_SEED("REFT\1\0\x10\0" TEN "\0\0\0\0\0\0r\0\0\x45\0\x23HEAD\0\4main\1\x09I\0" TEN TEN
              "\0\0\x1c\0\1"),
    FUZZ_SEED("[remote \"a\\\"b\"]\n\turl = https://u:p@h/r # note\n[core] bare\n"),
    FUZZ_SEED("[credential]\nhelper = \"a\\\n b\"\r\n[includeIf \"gitdir:~/\"]\npath = x\n"),
    {0},
};

static char folder[] = "/tmp/git-fuzz-XXXXXX";

static void remove_folder(void)
{
    struct error ignored;
    file_remove_tree(AT_FDCWD, folder, &ignored);
}

/* One file is the index, the shared index that a seed names, and a reftable. */
static int make_folder(void)
{
    AUTO_CLOSE int at = mkdtemp(folder) ? open(folder, O_PATH) : -1;
    int file = file_open_no_links(at, "index", O_WRONLY | O_CREAT);
    if (file < 0 || atexit(remove_folder) || mkdirat(at, "reftable", 0700) ||
        linkat(at, "index", at, SHARED_NAME, 0) || linkat(at, "index", at, "reftable/t", 0))
        abort();
    AUTO_CLOSE int list = file_open_no_links(at, "reftable/tables.list", O_WRONLY | O_CREAT);
    if (!file_write_all(list, "t\nt\n", 4))
        abort();
    return file;
}

static void visit(void *length, const struct gitindex_entry *entry)
{
    if (strlen(entry->name) > *(size_t *)length)
        abort();
}

static void read_from_disk(struct arena *arena, const uint8_t *bytes, size_t length)
{
    static int file = -1;
    if (file < 0)
        file = make_folder();
    if (pwrite(file, bytes, length, 0) != (ssize_t)length || ftruncate(file, (off_t)length) < 0)
        abort();
    const char *real = path_real(arena, folder);
    gitindex_walk(real, GIT_SHA1_SIZE,
                  &(struct gitindex_visitor){visit, &length, length % 4 ? NULL : "b"});
    gitindex_walk(real, GIT_SHA256_SIZE, &(struct gitindex_visitor){visit, &length, NULL});
    struct gitrefs refs = gitrefs_read(arena, &(struct gitrepo){real, real, real});
    EACH (ref, &refs)
        if (gitrefs_get(&refs, ref->name) != ref->value)
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    AUTO_ARENA struct arena arena = {0};
    char *text = arena_copy_bytes(&arena, bytes, length);
    struct buffer index = {text, length, length};
    gitindex_stage_the_same(&index, &index);
    read_from_disk(&arena, bytes, length);
    struct gitrefs refs = {0};
    gitrefs_add_table(&arena, &refs, (const char *)bytes, length);
    gitrefs_add_packed(&arena, &refs, text);
    gitrefs_settle(&refs);
    struct gitconfig config = gitconfig_parse(&arena, text);
    EACH (entry, &config)
        gitconfig_include_condition(&arena, entry);
    /* Values read back as they were written, and an edit takes entries away. */
    struct strings names = {0};
    EACH (entry, &config)
        if (entry->name[0] != '.' && (size_t)(entry - config.items) % 2 == length % 2)
            strings_add(&arena, &names, entry->name);
    strings_sort(&names);
    const char *removed = gitconfig_take_over(&arena, text, &(struct gitconfig){0}, &names);
    struct gitconfig rest = gitconfig_parse(&arena, removed);
    gitconfig_take_over(&arena, removed, &config, &names);
    struct gitconfig again = gitconfig_parse(&arena, gitconfig_write(&arena, &config));
    if (again.count != config.count || rest.count > config.count - names.count)
        abort();
    for (size_t i = 0; i < config.count; i++)
        if (!text_equal(again.items[i].value, config.items[i].value))
            abort();
    size_t login_length;
    if (secret_url_login(scrub_config(&arena, text), &login_length))
        abort();
    return 0;
}
