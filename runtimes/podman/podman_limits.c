#include "runtimes/podman/podman_limits.h"

#include "base/file.h"
#include "base/sha256.h"
#include "base/state.h"
#include "runtimes/container/container.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

/* Where it can, Podman sets a limit of its own unless it is given one. Neither 0 nor -1 lifts that
 * everywhere: most versions pass both on as 0, which is one process to runc 1.4. This is as many
 * as Linux can number. */
enum { ALL_PIDS = 4 * 1024 * 1024 };
enum { FACTS_LIMIT = 4096 };

static const char *ask(const struct podman_images *images, struct arena *arena, struct error *error)
{
    const char *format =
        "--format={{.Host.CgroupsVersion}} {{.Host.CgroupManager}} {{.Host.CgroupControllers}}";
    return podman_command_ask(&images->command, arena, PODMAN_WORDS("info", format), error);
}

static unsigned enforced_by(struct arena *arena, const char *answer)
{
    struct strings facts = text_split(arena, answer, "[] \n");
    /* Without the user's systemd, it lists controllers that it has no right to use. */
    if (geteuid() && !(strings_contain(&facts, "v2") && strings_contain(&facts, "systemd")))
        return 0;
    return (strings_contain(&facts, "memory") ? ENFORCES_MEMORY : 0) |
           (strings_contain(&facts, "cpu") ? ENFORCES_CPUS : 0) |
           (strings_contain(&facts, "pids") ? ENFORCES_PIDS : 0);
}

/* The question takes longer than a start, so the answer is kept for this boot and kind of login. */
static const char *recall_or_ask(const struct podman_images *images, struct arena *arena)
{
    struct sha256 hash;
    sha256_start(&hash);
    sha256_add_field(&hash, file_read(arena, "/proc/sys/kernel/random/boot_id", FACTS_LIMIT, NULL));
    sha256_add_field(&hash, text_from_environment("XDG_RUNTIME_DIR"));
    sha256_add_field(&hash, text_from_environment("DBUS_SESSION_BUS_ADDRESS"));
    const char *key = arena_copy(arena, sha256_finish_hex(&hash).text);
    const char *path = arena_format(arena, "%s-groups", images->cache_prefix);
    const char *kept = file_read(arena, path, FACTS_LIMIT, NULL);
    if (kept && text_starts_with(kept, key))
        return kept + strlen(key);
    struct error ignored;
    const char *answer = ask(images, arena, &ignored);
    const char *entry = answer ? arena_format(arena, "%s %s", key, answer) : "";
    if (state_make_folder(image_store_cache_folder(arena), &ignored))
        file_replace_cache(path, entry, strlen(entry));
    return answer ? answer : "";
}

static bool counts_processes(const struct podman_images *images, struct arena *arena)
{
    struct statfs system;
    if (statfs("/sys/fs/cgroup", &system) < 0 || system.f_type != CGROUP2_SUPER_MAGIC)
        return geteuid() == 0;
    return enforced_by(arena, recall_or_ask(images, arena)) & ENFORCES_PIDS;
}

bool podman_limits_settle(const struct podman_images *images, struct instance *instance,
                          int64_t *pids, struct error *error)
{
    const struct limits *limits = &instance->plan->settings->limits;
    if (!runtime_limits_asked(limits)) {
        *pids = counts_processes(images, instance->arena) ? ALL_PIDS : 0;
        return true;
    }
    const char *answer = ask(images, instance->arena, error);
    if (!answer)
        return false;
    unsigned enforced = enforced_by(instance->arena, answer);
    *pids = !(enforced & ENFORCES_PIDS) ? 0 : limits->pids ? container_pids(limits) : ALL_PIDS;
    /* The kernel counts an ordinary user's processes for each user namespace. */
    if (geteuid() && !(enforced & ENFORCES_PIDS)) {
        instance->setup.process_limit = limits->pids;
        enforced |= ENFORCES_PIDS;
    }
    return container_check_limits(limits, enforced, "Podman", error);
}
