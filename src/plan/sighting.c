#include "plan/sighting.h"

#include "plan/names.h"
#include "plan/place.h"
#include "util/path.h"

enum { DEPTH = 3 };

static unsigned look(UNUSED const void *context, UNUSED int fd, const char *folder,
                     const struct dirent64 *entry)
{
    switch (names_find(folder, entry->d_name).kind) {
    case NAME_VCS:
        return SURVEY_REPORT;
    case NAME_PROTECTED:
        return SURVEY_REPORT | SURVEY_ENTER;
    case NAME_SECRET:
        return entry->d_type == DT_DIR ? SURVEY_ENTER : SURVEY_REPORT;
    case NAME_DEPENDENCY:
        return 0;
    default:
        return SURVEY_ENTER;
    }
}

struct survey_rules sighting_rules(const char *workspace)
{
    return (struct survey_rules){workspace, DEPTH, look, NULL};
}

const char *sighting_mark(struct arena *arena, const char *path)
{
    enum name_kind kind = names_find("", path_name(path)).kind;
    struct stat status;
    if ((kind != NAME_VCS && kind != NAME_PROTECTED) || lstat(path, &status) < 0)
        return NULL;
    /* No mount holds a link, and a new one may get the inode of the old. */
    struct place place;
    const char *target = "";
    if (S_ISLNK(status.st_mode)) {
        bool leads_somewhere = place_find(arena, path, &place);
        target = leads_somewhere ? place.real : "nowhere";
        status.st_ino = leads_somewhere ? place.status.st_ino : 0;
    }
    return arena_format(arena, "%llu %s", (unsigned long long)status.st_ino, target);
}
