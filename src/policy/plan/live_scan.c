#include "policy/plan/live_scan.h"

#include "base/file.h"
#include "base/stalled.h"
#include "policy/plan/review.h"

#include <stdlib.h>
#include <sys/inotify.h>

enum {
    WORTH_WATCHING = 300, /* folders */
    SHARE_OF_WATCHES = 8, /* editors and dev servers need the user's other watches */
};

struct live_scan {
    const struct plan *plan;
    struct walk_result walked;
    struct arena walked_arena;
    struct scan_marks marks;
    struct arena marks_arena;
    int watcher; /* or -1 */
    size_t most_watched;
    ino_t workspace;
};

struct live_scan *live_scan_new(struct arena *arena, const struct plan *plan)
{
    const char *limit = file_read(arena, "/proc/sys/fs/inotify/max_user_watches", 32, NULL);
    struct live_scan *scanner = arena_alloc(arena, sizeof *scanner);
    *scanner =
        (struct live_scan){.plan = plan,
                           .walked = plan->notes->scan->walked,
                           .marks = plan->notes->scan->marks,
                           .watcher = -1,
                           .most_watched = limit ? strtoul(limit, NULL, 10) / SHARE_OF_WATCHES : 0};
    return scanner;
}

/* Reads the events away. The walk that follows finds out what they were about. */
static bool may_have_changed(struct live_scan *scanner)
{
    if (scanner->watcher < 0)
        return true;
    struct stat status = {0};
    (void)!stat(scanner->plan->settings->workspace.files, &status);
    bool changed = status.st_ino != scanner->workspace;
    scanner->workspace = status.st_ino;
    char events[16 * 1024];
    for (int reads = 0; reads < 1000 && read(scanner->watcher, events, sizeof events) > 0; reads++)
        changed = true;
    return changed;
}

static void refresh(struct live_scan *scanner)
{
    const struct walk_result *earlier = &scanner->walked;
    if (!may_have_changed(scanner))
        return;
    if (scanner->watcher < 0 && earlier->folder_count >= WORTH_WATCHING &&
        earlier->folder_count <= scanner->most_watched) {
        scanner->watcher = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
        earlier = scanner->watcher < 0 ? earlier : NULL;
    }
    struct walk_rules rules = scan_rules(&scanner->plan->settings->workspace);
    struct arena old = scanner->walked_arena;
    scanner->walked_arena = (struct arena){0};
    scanner->walked = walk_tree(&scanner->walked_arena, &rules, earlier, scanner->watcher);
    arena_free(&old);
    if (scanner->watcher >= 0 &&
        (!scanner->walked.is_watched || scanner->walked.folder_count > scanner->most_watched)) {
        fd_close(&scanner->watcher);
        scanner->most_watched = 0;
    }
}

struct plan_findings live_scan_findings(struct live_scan *scanner)
{
    stalled_forget();
    refresh(scanner);
    return (struct plan_findings){scanner->walked.found, scanner->walked.closed};
}

void live_scan_accept(struct live_scan *scanner)
{
    arena_free(&scanner->marks_arena);
    scanner->marks = scan_mark(&scanner->marks_arena, &scanner->walked);
}

void live_scan_review(struct live_scan *scanner)
{
    if (scanner->plan->target.is_remote)
        return;
    AUTO_ARENA struct arena old = scanner->marks_arena;
    struct scan_marks before = scanner->marks;
    struct review review = {.arena = &old, .plan = scanner->plan};
    scanner->marks_arena = (struct arena){0};
    set_aside_review(&review);
    startup_review(&review);
    refresh(scanner);
    live_scan_accept(scanner);
    review_compare(&review, &before, &scanner->marks);
    EACH (line, &review.lines)
        plan_keep_line(scanner->plan, *line);
}

void live_scan_free(struct live_scan *scanner)
{
    fd_close(&scanner->watcher);
    arena_free(&scanner->walked_arena);
    arena_free(&scanner->marks_arena);
}
