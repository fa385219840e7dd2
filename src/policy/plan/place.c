#include "policy/plan/place.h"

#include "base/file.h"
#include "base/past_workspace.h"
#include "base/path.h"
#include "base/stalled.h"

#include <fcntl.h>
#include <string.h>

enum { MAX_LINKS = 40 };

/* Keeps `real` under the workspace's identity, so that ".." leads where the user means. */
static bool follow(struct arena *arena, const struct workspace *workspace, const char *path,
                   struct place *place)
{
    if (*path == '/')
        place->real = "/";
    struct strings steps = text_split(arena, path, "/");
    if (!steps.count)
        return lstat(place->real, &place->status) == 0;
    EACH (step, &steps) {
        const char *next = path_clean(arena, path_join(arena, place->real, *step));
        const char *on_disk = workspace_to_files(arena, workspace, next);
        if (lstat(on_disk, &place->status) < 0)
            return false;
        if (!S_ISLNK(place->status.st_mode)) {
            place->real = next;
            continue;
        }
        if (place->links.count == MAX_LINKS) {
            errno = ELOOP;
            return false;
        }
        const char *target = path_read_link(arena, AT_FDCWD, on_disk);
        if (!target)
            return false;
        PUSH(arena, &place->links, (struct place_link){on_disk, target});
        if (workspace_relative(workspace, on_disk))
            target = path_rebase(arena, target, workspace->inside, workspace->identity);
        if (!follow(arena, workspace, target, place))
            return false;
    }
    return true;
}

static bool find(struct arena *arena, const struct workspace *workspace, const char *path,
                 struct place *place)
{
    *place = (struct place){.named = path_clean(arena, path), .real = "/"};
    if (stalled_on_way(workspace_to_files(arena, workspace, path))) {
        errno = ENOTCONN;
        return false;
    }
    /* Most paths hold no link, which three calls show however long they are. */
    if (strrchr(place->named, '/') != place->named && !strstr(path, "/..")) {
        const char *real = workspace_to_files(arena, workspace, place->named);
        AUTO_CLOSE int fd = file_open_no_links(AT_FDCWD, real, O_PATH);
        if (fd >= 0) {
            place->real = real;
            return fstat(fd, &place->status) == 0;
        }
        if (errno == ENOENT)
            return false;
    }
    bool found = follow(arena, workspace, workspace_to_identity(arena, workspace, path), place);
    place->real = workspace_to_files(arena, workspace, place->real);
    return found;
}

bool place_find(const struct draft *draft, const char *path, struct place *place)
{
    return find(draft->arena, draft->workspace, path, place);
}

bool place_find_on_host(struct arena *arena, const char *path, struct place *place)
{
    struct workspace none = workspace_at("/");
    return find(arena, &none, path, place);
}

const char *place_changeable_link(const struct draft *draft, const struct place *place)
{
    EACH (link, &place->links)
        if (path_within_any(link->path, &draft->changeable))
            return link->path;
    return NULL;
}

const char *place_untrusted_link(const struct draft *draft, const struct place *place)
{
    const char *found = place_changeable_link(draft, place);
    EACH (link, &place->links)
        if (!found && past_workspace_around(draft->arena, path_parent(draft->arena, link->path)))
            found = link->path;
    return found;
}

bool place_may_name_others(const struct draft *draft, const struct place *place)
{
    return !path_within_any(place->real, &draft->changeable) && !place_untrusted_link(draft, place);
}
