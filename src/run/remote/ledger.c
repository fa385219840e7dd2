#include "run/remote/ledger.h"

#include "base/dirents.h"
#include "base/embedded.h"
#include "base/file.h"
#include "base/path.h"
#include "base/state.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

enum { NEWBORN_SECONDS = 60, LONGEST_NUMBER = 32 };

static struct task place_of(struct arena *arena, const struct plan *plan, const char *sandbox)
{
    return task_at(arena, plan->settings->workspace.identity, arena_format(arena, ".%s", sandbox));
}

static int claim(struct arena *arena, const char *folder)
{
    AUTO_CLOSE int fd = open(path_join(arena, folder, "owner"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 ? fd_take(&fd) : -1;
}

int ledger_create(const struct plan *plan, const char *sandbox, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    const char *folder = place_of(&arena, plan, sandbox).folder;
    struct strings others = dirents_matches(&arena, path_parent(&arena, folder), ".qodersbx-*");
    EACH (other, &others) {
        struct stat status;
        bool is_old = stat(*other, &status) == 0 && status.st_mtime < time(NULL) - NEWBORN_SECONDS;
        AUTO_CLOSE int orphan = is_old ? claim(&arena, *other) : -1;
        if (orphan >= 0)
            file_remove_tree(AT_FDCWD, *other, error);
    }
    if (!state_make_folder(folder, error))
        return -1;
    int owner = claim(&arena, folder);
    if (owner < 0)
        error_errno(error, "cannot lock %s", folder);
    return owner;
}

void ledger_remove(const struct plan *plan, const char *sandbox)
{
    AUTO_ARENA struct arena arena = {0};
    const char *folder = place_of(&arena, plan, sandbox).folder;
    struct error ignored; /* a later sandbox tries again */
    AUTO_CLOSE int lock = state_lock_folder(folder, &ignored);
    file_remove_tree(AT_FDCWD, folder, &ignored);
}

static const char *generation_path(struct ledger *ledger)
{
    return path_join(&ledger->arena, ledger->place.folder, "generation");
}

bool ledger_open(const struct plan *plan, const char *sandbox, struct ledger *ledger,
                 struct error *error)
{
    *ledger = (struct ledger){.base.data = -1};
    ledger->place = place_of(&ledger->arena, plan, sandbox);
    ledger->lock = state_lock_folder(ledger->place.folder, error);
    const char *text = file_read(&ledger->arena, generation_path(ledger), LONGEST_NUMBER, NULL);
    ledger->generation = strtoul(text ?: "0", NULL, 10);
    return ledger->lock >= 0 &&
           (ledger->generation
                ? task_base_read(&ledger->arena, &ledger->place, &ledger->base, error)
                : task_base_open(&ledger->place, &ledger->base, error));
}

/* After a kill between the two, changes come back that the listing has already, and are none. */
bool ledger_save(struct ledger *ledger, bool advances, struct error *error)
{
    const char *number = arena_format(&ledger->arena, "%lu\n", ledger->generation += advances);
    return task_base_write(&ledger->place, &ledger->base, 0, error) &&
           (!advances ||
            file_replace(generation_path(ledger), number, strlen(number), 0600, error));
}

struct strings ledger_words(struct ledger *ledger, const struct plan *plan, const char *verb)
{
    struct arena *arena = &ledger->arena;
    struct strings rows = embedded_rows(arena, "config/workspace-names.txt");
    struct strings words = {0};
    STRINGS_ADD(arena, &words, verb, plan->settings->workspace.inside,
                arena_format(arena, "%lu", ledger->generation));
    EACH (row, &rows)
        if (text_starts_with(*row, "dependency "))
            strings_add(arena, &words, text_after(*row, "dependency "));
    return words;
}

void ledger_close(struct ledger *ledger)
{
    if (!ledger->place.folder)
        return;
    task_base_close(&ledger->base);
    fd_close(&ledger->lock);
    arena_free(&ledger->arena);
    ledger->place.folder = NULL;
}
