/* A sandbox inside a container that the user runs. Init enters through lxc-attach, or as in lxd.h,
 * and builds its own namespaces there, so the container's other users see nothing, and nothing is
 * left to undo. */
#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "guest/confine/root_plan.h"
#include "guest/init/init.h"
#include "runtimes/child/child.h"
#include "runtimes/lxc/lxd.h"
#include "runtimes/lxc/sources.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { ANSWER_MS = 10000 };

struct lxc_container {
    const char *attach; /* the program, or NULL */
    const char *name;
    struct strings naming;     /* the options that name it to LXC's tools */
    struct lxd_clients others; /* who are asked before LXC */
};

/* None if the container is plainly LXC's. Every plan needs the answer, so this runs no program. */
static struct lxd_clients find_others(struct arena *arena, const struct settings *settings)
{
    const char *usual =
        geteuid() ? path_join(arena, settings->home, ".local/share/lxc") : "/var/lib/lxc";
    if (settings->lxc_path ||
        access(arena_format(arena, "%s/%s/config", usual, settings_lxc_name(settings)), F_OK) == 0)
        return (struct lxd_clients){0};
    return lxd_client_find_all(arena, settings, settings_lxc_name(settings));
}

static bool is_out_of_reach(struct arena *arena, const struct settings *settings)
{
    return find_others(arena, settings).count;
}

static void lxc_probe(struct arena *arena, const struct settings *settings, struct probe *probe)
{
    struct lxc_container *container = arena_alloc(arena, sizeof *container);
    container->attach = process_find(arena, "lxc-attach", &settings->writable);
    container->name = settings_lxc_name(settings);
    if (settings->lxc_path)
        strings_add(arena, &container->naming,
                    arena_format(arena, "--lxcpath=%s", settings->lxc_path));
    strings_add(arena, &container->naming, arena_format(arena, "--name=%s", container->name));
    container->others = find_others(arena, settings);
    bool is_present = container->attach || container->others.count;
    probe->state = is_present ? PROBE_PRESENT : PROBE_ABSENT;
    probe->detail = is_present ? arena_format(arena, "the container %s", container->name)
                               : "lxc-attach is not installed; install LXC, LXD or Incus";
    probe->found = container;
    /* Where it is not yet known whose the container is, the start refuses. */
    probe->enforces = container->others.count ? runtime_limits_asked(&settings->limits)
                                              : child_enforces(arena, settings, false);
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
    AUTO_BUFFER struct buffer state = {0};
    const char *said = child_abandon_with_words(instance);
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
                     container->name, said, naming);
}

static struct root_plan make_root_plan(const struct instance *instance)
{
    struct arena *arena = instance->arena;
    struct root_plan root_plan = root_plan_of(arena, instance->plan);
    root_plan.passwd = plan_passwd(arena, instance->plan, "");
    root_plan.group = plan_group(arena, instance->plan, "");
    root_plan.state_folder = state_folder(arena);
    return root_plan;
}

/* Returns a file that holds the root plan, or -1. */
static int write_root_plan(struct instance *instance, bool has_trees, struct error *error)
{
    struct root_plan root_plan = make_root_plan(instance);
    root_plan.has_trees = has_trees;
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

static bool start_with_lxc(const struct lxc_container *container, struct instance *instance,
                           struct error *error)
{
    const struct settings *settings = instance->plan->settings;
    const char *limit =
        runtime_refused_flag(&settings->limits, child_enforces(instance->arena, settings, false));
    if (limit)
        return error_set(error, "lxc cannot enforce %s here, for want of a control group", limit);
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

static bool lxc_has_it(struct arena *arena, const struct lxc_container *container)
{
    AUTO_BUFFER struct buffer said = {0};
    struct error ignored;
    return container->attach && process_capture(tool_words(arena, container, "lxc-info").items,
                                                ANSWER_MS, &said, true, &ignored) == 0;
}

static bool lxc_start(const struct probe *probe, struct instance *instance, struct error *error)
{
    const struct lxc_container *container = probe->found;
    bool all_answered = true;
    struct error silence;
    EACH (client, &container->others) {
        all_answered &= lxd_client_look_up(instance->arena, client, &silence);
        if (client->instance) {
            struct root_plan root_plan = make_root_plan(instance);
            return lxd_start(client, &root_plan, instance, error);
        }
    }
    /* LXC's own configuration may have moved its containers. */
    if (!container->others.count || lxc_has_it(instance->arena, container))
        return start_with_lxc(container, instance, error);
    if (!all_answered)
        return error_set(error, "%s", silence.text);
    return error_set(error,
                     "the container %s does not exist; make it with `%s launch IMAGE %s --config "
                     "security.nesting=true`, or name another in qodersbx.lxc.name",
                     container->name, path_name(container->others.items[0].program),
                     container->name);
}

const struct runtime runtime_lxc = {
    .name = "lxc",
    .root = ROOT_CONTAINER,
    .mounts_from_outside = true,
    .probe = lxc_probe,
    .start = lxc_start,
    .stop = child_stop,
    .is_out_of_reach = is_out_of_reach,
    .limits_hit = child_limits_hit,
};
