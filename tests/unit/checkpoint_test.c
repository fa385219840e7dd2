#include "check.h"

#include "base/checksum.h"
#include "base/file.h"
#include "formats/line_diff.h"
#include "workspace/attributes.h"
#include "workspace/checkpoint.h"
#include "workspace/manifest.h"
#include "workspace/prune.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static char *random_text(struct arena *arena, size_t lines, unsigned *seed)
{
    char *text = arena_alloc(arena, 2 * lines + 1);
    for (size_t i = 0; i < lines; i++) {
        text[2 * i] = (char)('a' + rand_r(seed) % 4);
        text[2 * i + 1] = '\n';
    }
    return text;
}

static char *unchanged(struct arena *arena, const struct text_lines *lines)
{
    char *letters = arena_alloc(arena, lines->count + 1);
    char *end = letters;
    EACH (line, lines)
        if (!line->changed)
            *end++ = *line->bytes;
    return letters;
}

/* The lines that both texts keep, which must be the same in each. */
static size_t count_kept(struct arena *arena, const char *a, const char *b)
{
    struct text_lines old = line_diff_split(arena, a, strlen(a));
    struct text_lines new = line_diff_split(arena, b, strlen(b));
    line_diff_compare(&old, &new);
    CHECK_TEXT(unchanged(arena, &old), unchanged(arena, &new));
    return strlen(unchanged(arena, &old));
}

static size_t longest_common(const char *a, const char *b)
{
    size_t table[32][32] = {{0}};
    for (size_t i = 0; a[2 * i]; i++)
        for (size_t j = 0; b[2 * j]; j++)
            table[i + 1][j + 1] =
                a[2 * i] == b[2 * j] ? table[i][j] + 1 : LARGER(table[i][j + 1], table[i + 1][j]);
    return table[strlen(a) / 2][strlen(b) / 2];
}

TEST(a_patch_changes_as_few_lines_as_can_be)
{
    unsigned seed = 1;
    for (size_t round = 0; round < 5000; round++) {
        const char *a = random_text(arena, round % 31, &seed);
        const char *b = random_text(arena, round / 31 % 31, &seed);
        CHECK(count_kept(arena, a, b) == longest_common(a, b));
    }
    CHECK(count_kept(arena, random_text(arena, 9000, &seed), random_text(arena, 7000, &seed)) >
          4000);
}

TEST(the_checksum_shows_each_flipped_bit)
{
    char bytes[100] = {0};
    uint64_t sum = checksum_add(0, bytes, sizeof bytes);
    CHECK(sum != checksum_add(0, bytes, sizeof bytes - 1));
    CHECK(sum != checksum_add(1, bytes, sizeof bytes));
    for (size_t bit = 0; bit < 8 * sizeof bytes; bit++) {
        memset(bytes, 0, sizeof bytes);
        bytes[bit / 8] = (char)(1 << bit % 8);
        CHECK(sum != checksum_add(0, bytes, sizeof bytes));
    }
}

/* A listing of the workspace, the folder "d", the link "l" and `path`, in order. */
static bool reads_back(struct arena *arena, const char *path)
{
    struct item items[] = {{.path = "", .mode = S_IFDIR},
                           {.path = "d", .mode = S_IFDIR},
                           {.path = "l", .mode = S_IFLNK, .target = "/"},
                           {.path = path, .mode = S_IFREG}};
    struct manifest manifest = {.reason = ""};
    for (size_t i = 0; i < COUNT_OF(items); i++)
        PUSH(arena, &manifest.listing, &items[i]);
    qsort(manifest.listing.items, COUNT_OF(items), sizeof(struct item *), listing_order_items);
    AUTO_BUFFER struct buffer bytes = {0};
    struct error error;
    manifest_write(&manifest, &bytes);
    return manifest_read_head(arena, &bytes, &manifest, &error) &&
           manifest_read_listing(arena, &bytes, &manifest, &error);
}

TEST(no_stored_path_leads_out_of_the_workspace)
{
    CHECK(reads_back(arena, "d/f") && reads_back(arena, "d.c") && reads_back(arena, "..."));
    const char *bad[] = {"..", "../f", "/f", "d/..", "d/../../f", "d//f", "d/", "l/f", "e/f", "d"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        CHECK(!reads_back(arena, bad[i]));
}

TEST(format_1_opens_no_private_file_to_its_group)
{
    const mode_t modes[][2] = {
        {0660, 0600}, {0640, 0600}, {0771, 0711}, {0664, 0664}, {02775, 02775}};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        struct item saved = {.mode = modes[i][0], .attributes_unknown = true};
        CHECK(attributes_mode(&saved, NULL) == modes[i][1]);
        CHECK(attributes_same(&saved, &(struct item){.mode = modes[i][0]}));
        CHECK(attributes_same(&saved, &(struct item){.mode = modes[i][1]}));
        CHECK(attributes_mode(&saved, &(struct item){.mode = 0070}) == modes[i][0]);
        CHECK(attributes_mode(&saved, &(struct item){.mode = S_IFLNK | 0777}) == modes[i][1]);
        saved.attributes_unknown = false;
        CHECK(attributes_mode(&saved, NULL) == modes[i][0]);
    }
}

TEST(only_checkpoints_that_are_no_longer_recent_count_towards_the_limit)
{
    const struct {
        uint64_t days_ago;
        bool opens_session;
    } history[] = {{9, true},  {8, true},  {7, false}, {2, false},
                   {5, false}, {4, false}, {0, false}};
    char folder[] = "/tmp/qodersbx-unit-XXXXXX";
    CHECK(mkdtemp(folder));
    AUTO_STORE struct store store = {.path = folder, .folder = open(folder, O_RDONLY | O_CLOEXEC)};
    struct item top = {.path = "", .mode = S_IFDIR};
    struct error error;
    for (size_t i = 0; i < COUNT_OF(history); i++) {
        struct manifest manifest = {.number = i + 1,
                                    .reason = "",
                                    .last_used = (uint64_t)time(NULL) - history[i].days_ago * 86400,
                                    .opens_session = history[i].opens_session};
        PUSH(arena, &manifest.listing, &top);
        CHECK(store_commit(&store, &manifest, &error));
    }
    prune_store(&store, &(struct checkpoint_settings){.keep = 1}, 0);
    struct numbers left;
    CHECK(store_list(arena, &store, "checkpoint", &left, &error));
    CHECK(file_remove_tree(AT_FDCWD, folder, &error));
    const uint64_t expected[] = {7, 6, 4, 2};
    CHECK(left.count == COUNT_OF(expected) && memcmp(left.items, expected, sizeof expected) == 0);
}

TEST(a_checkpoint_does_not_cover_what_it_left_out)
{
    const struct plan plan = {.settings = &(struct settings){.workspace = workspace_at("/w[1]")}};
    struct checkpoint_taken taken = {0};
    CHECK(!checkpoint_covers(&plan, &taken, "/w[1]/src"));
    taken.id = "1";
    strings_add(arena, &taken.left_out, "/w[1]/data/big");
    CHECK(checkpoint_covers(&plan, &taken, "/w[1]/src/*"));
    CHECK(checkpoint_covers(&plan, &taken, "/w[1]/data/bigger"));
    CHECK(!checkpoint_covers(&plan, &taken, "/w[1]/data"));
    CHECK(!checkpoint_covers(&plan, &taken, "/w[1]/d*/b?g"));
    CHECK(!checkpoint_covers(&plan, &taken, "/elsewhere"));
}
