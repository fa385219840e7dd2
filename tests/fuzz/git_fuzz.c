/* Git's files in a workspace are hostile: its index, its references, and its configuration. */
#include "formats/gitconfig.h"
#include "formats/gitindex.h"
#include "formats/gitrefs.h"
#include "formats/scrub.h"
#include "formats/secret.h"
#include "fuzz.h"

#include <stdlib.h>

#define TEN "\0\0\0\0\0\0\0\0\0\0"
#define FIXED TEN TEN TEN TEN TEN TEN

const struct fuzz_seed fuzz_seeds[] = {
    FUZZ_SEED("DIRC\0\0\0\2\0\0\0\1" FIXED "\0\6a/.env\0\0\0\0"),
    FUZZ_SEED("DIRC\0\0\0\3\0\0\0\1" FIXED "\x40\6\x20\0a/.env\0\0"),
    FUZZ_SEED("DIRC\0\0\0\4\0\0\0\2" FIXED "\0\3\0a/b\0" FIXED "\0\6\1.env\0"),
    FUZZ_SEED("REFT\1\0\x10\0" TEN "\0\0\0\0\0\0r\0\0\x45\0\x23HEAD\0\4main\1\x09I\0" TEN TEN
              "\0\0\x1c\0\1"),
    FUZZ_SEED("[remote \"a\\\"b\"]\n\turl = https://u:p@h/r # note\n[core] bare\n"),
    FUZZ_SEED("[credential]\nhelper = \"a\\\n b\"\r\n[includeIf \"gitdir:~/\"]\npath = x\n"),
    {0},
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    AUTO_ARENA struct arena arena = {0};
    char *text = arena_copy_bytes(&arena, bytes, length);
    struct buffer index = {text, length, length};
    gitindex_stage_the_same(&index, &index);
    struct gitrefs refs = {0};
    gitrefs_add_table(&arena, &refs, (const char *)bytes, length);
    gitrefs_add_packed(&arena, &refs, text);
    gitrefs_settle(&refs);
    struct gitconfig config = gitconfig_parse(&arena, text);
    EACH (entry, &config)
        gitconfig_include_condition(&arena, entry);
    size_t login_length;
    if (secret_url_login(scrub_config(&arena, text), &login_length))
        abort();
    return 0;
}
