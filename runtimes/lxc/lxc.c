/* A sandbox inside a container that the user runs. Init enters through lxc-attach and builds its
 * own namespaces there, so the container's other users see nothing, and nothing is left to undo. */
#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "guest/confine/root_plan.h"
#include "guest/init/init.h"
#include "runtimes/child/child.h"
#include "runtimes/lxc/sources.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { ANSWER_MS = 10000, MESSAGE_LIMIT = 4096 };

struct lxc_container {
    const char *attach; /* the program */
    const char *name;
    struct strings naming; /* the options that name it to LXC's tools */
};

static void lxc_probe(struct arena *arena, const struct settings *settings, struct probe *probe)
{
    struct lxc_container *container = arena_alloc(arena, sizeof *container);
    container->attach = process_find(arena, "lxc-attach", &settings->writable);
    container->name = settings->lxc_name      ? settings->lxc_name
                      : settings->image.value ? settings->image.value
                                              : "qoder-sandbox";
    if (settings->lxc_path)
        strings_add(arena, &container->naming,
                    arena_format(arena, "--lxcpath=%s", settings->lxc_path));
    strings_add(arena, &container->naming, arena_format(arena, "--name=%s", container->name));
    probe->state = container->attach ? PROBE_PRESENT : PROBE_ABSENT;
    probe->detail = container->attach ? arena_format(arena, "the container %s", container->name)
                                      : "lxc-attach is not installed; install the package lxc";
    probe->found = container;
    probe->enforces = child_enforces(arena, settings, false);
}

static struct strings tool_words(struct arena *arena, const struct lxc_container *container,
                                 const char *tool)
{
    struct strings words = {0};
    strings_add(arena, &words, path_join(arena, path_parent(arena, container->attach), tool));
    strings_add_all(arena, &words, &container->naming);
    return words;
}

static bool explain_failure(const struct lxc_container *container, struct instance *instance,
                            struct error *error)
{
    struct arena *arena = instance->arena;
    AUTO_CLOSE int errors = fd_take(&instance->errors_fd);
    AUTO_BUFFER struct buffer said = {0};
    AUTO_BUFFER struct buffer state = {0};
    child_abandon(instance);
    fcntl(errors, F_SETFL, O_NONBLOCK);
    file_read_fd(errors, MESSAGE_LIMIT, &said);
    struct strings words = tool_words(arena, container, "lxc-info");
    strings_add(arena, &words, "--state");
    int status = process_capture(words.items, ANSWER_MS, &state, true, error);
    const char *naming = strings_quote(arena, &container->naming);
    if (strstr(buffer_text(&state), "doesn't exist"))
        return error_set(error,
                         "the LXC container %s does not exist; make it with `lxc-create %s "
                         "--template download`, or name another in qodersbx.lxc.name",
                         container->name, naming);
    if (status == 0 && strstr(buffer_text(&state), "STOPPED"))
        return error_set(error, "the LXC container %s is stopped; start it with `lxc-start %s`",
                         container->name, naming);
    if (status == 0 && strstr(buffer_text(&state), "FROZEN"))
        return error_set(error, "the LXC container %s is frozen; thaw it with `lxc-unfreeze %s`",
                         container->name, naming);
    return error_set(error, "cannot enter the LXC container %s: %s; check it with `lxc-attach %s`",
                     container->name, text_trim(arena, buffer_text(&said)), naming);
}

/* Returns a file that holds the root plan, or -1. */
static int write_root_plan(struct instance *instance, bool has_trees, struct error *error)
{
    struct arena *arena = instance->arena;
    const struct plan *plan = instance->plan;
    struct root_plan root_plan = root_plan_of(arena, plan);
    root_plan.has_trees = has_trees;
    root_plan.passwd = plan_passwd(arena, plan, "");
    root_plan.group = plan_group(arena, plan, "");
    root_plan.state_folder = state_folder(arena);
    EACH (each, &root_plan.mounts) {
        struct stat source;
        if (!has_trees && each->mount.kind == MOUNT_BIND &&
            stat(each->mount.source, &source) == 0) {
            each->source_device = source.st_dev;
            each->source_inode = source.st_ino;
        }
    }
    AUTO_BUFFER struct buffer bytes = {0};
    root_plan_write(&root_plan, &bytes);
    AUTO_CLOSE int fd = memfd_create("entry", MFD_CLOEXEC);
    if (fd >= 0 && file_write_all(fd, bytes.bytes, bytes.length) && lseek(fd, 0, SEEK_SET) == 0)
        return fd_take(&fd);
    error_errno(error, "cannot pass the plan to the container");
    return -1;
}

static bool attach(const struct lxc_container *container, struct instance *instance,
                   const struct sources *sources, struct error *error)
{
    struct arena *arena = instance->arena;
    const char *init_path = runtime_init_path(arena, error);
    if (!init_path)
        return false;
    AUTO_CLOSE int init = open(init_path, O_RDONLY | O_CLOEXEC);
    if (init < 0)
        return error_errno(error, "cannot open %s", init_path);
    AUTO_CLOSE int root_plan = write_root_plan(instance, sources->count, error);
    VECTOR(int) descriptors = {0};
    PUSH(arena, &descriptors, init);
    PUSH(arena, &descriptors, root_plan);
    EACH (tree, sources)
        PUSH(arena, &descriptors, *tree);
    struct strings words = tool_words(arena, container, "lxc-attach");
    STRINGS_ADD(arena, &words, "--clear-env", "--",
                arena_format(arena, "/proc/self/fd/%d", ROOT_PLAN_INIT_FD), INIT_ENTER_OPTION);
    struct process_options options = {.arguments = words.items,
                                      .descriptors = descriptors.items,
                                      .descriptor_count = descriptors.count,
                                      .dies_with_us = true};
    return root_plan >= 0 && child_start_program(instance, &options, error);
}

static bool lxc_start(const struct probe *probe, struct instance *instance, struct error *error)
{
    const struct lxc_container *container = probe->found;
    struct sources sources = {0};
    bool attached = sources_copy(instance->arena, instance->plan, &sources, error) &&
                    attach(container, instance, &sources, error);
    sources_close(&sources);
    if (!attached)
        return false;
    if (!child_await_init(instance))
        return explain_failure(container, instance, error);
    instance->setup.switches_ids = true;
    /* An ordinary user's container has none of the host's other groups. */
    if (geteuid() != 0)
        instance->setup.groups.count = 0;
    return child_finish(instance, error);
}

const struct runtime runtime_lxc = {
    .name = "lxc",
    .root = ROOT_CONTAINER,
    .mounts_from_outside = true,
    .probe = lxc_probe,
    .start = lxc_start,
    .stop = child_stop,
    .limits_hit = child_limits_hit,
};
