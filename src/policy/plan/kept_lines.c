/* Lines about a sandbox that may have no caller to tell. The file holds each with a NUL after it.
 */
#include "base/event.h"
#include "base/file.h"
#include "base/path.h"
#include "policy/plan/draft.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_KEPT = 64 * 1024 };

static const char *file_path(struct arena *arena, const struct plan *plan)
{
    return path_join(arena, plan->notes->workspace_state, "lines");
}

void plan_keep_line(const struct plan *plan, const char *line)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int fd =
        open(file_path(&arena, plan), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || status.st_size >= MAX_KEPT ||
        !file_write_all(fd, line, strlen(line) + 1))
        event_warning("%s", line);
}

void plan_tell_kept_lines(const struct plan *plan, const char *preface)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer lines = {0};
    const char *path = file_path(&arena, plan);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    /* Of calls that start at once, the one that removes the file speaks. */
    if (fd < 0 || unlink(path) < 0 || !file_read_fd(fd, 2 * (size_t)MAX_KEPT, &lines))
        return;
    for (size_t at = 0; at < lines.length; at += strlen(lines.bytes + at) + 1)
        event_warning("%s%s", preface, lines.bytes + at);
}
