#include "check.h"
#include "policy/settings/snapshot.h"

TEST(snapshot_keeps_values_and_lists)
{
    struct settings before = {.workspace = {"/w", "/copy", "/in"}, .recipe = "", .enforced = true};
    before.limits.pids = 7;
    PUSH(arena, &before.deny_paths, (struct setting){"/a", NULL});
    PUSH(arena, &before.deny_paths, (struct setting){"/b", "--deny-path"});
    PUSH(arena, &before.network.published, (struct port_pair){80, 8080});
    AUTO_BUFFER struct buffer bytes = {0};
    snapshot_write(&before, &bytes);

    struct settings after;
    for (size_t length = 0; length < bytes.length; length++)
        CHECK(!snapshot_read(arena, bytes.bytes, length, &after));
    CHECK(snapshot_read(arena, bytes.bytes, bytes.length, &after));
    CHECK_TEXT(after.workspace.identity, "/w");
    CHECK_TEXT(after.workspace.files, "/copy");
    CHECK_TEXT(after.workspace.inside, "/in");
    CHECK_TEXT(after.recipe, "");
    CHECK(!after.home && after.enforced && after.limits.pids == 7);
    CHECK(after.deny_paths.count == 2 && !after.deny_paths.items[0].origin);
    CHECK_TEXT(after.deny_paths.items[1].origin, "--deny-path");
    CHECK(after.network.published.count == 1 && after.network.published.items[0].inside == 8080);
}

/* When this fails, give the new field a line in snapshot.c, then put the new size here. */
TEST(snapshot_knows_every_field)
{
    CHECK(sizeof(void *) != 8 || sizeof(struct settings) == 1336);
}
