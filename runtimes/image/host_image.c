/* A root file system made of this host's shell and basic tools, with the libraries they need. */
#include "base/embedded.h"
#include "base/event.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "runtimes/image/tar.h"

#include <dlfcn.h>
#include <limits.h>
#include <sys/auxv.h>
#include <sys/stat.h>

enum { FILE_LIMIT = 256 * 1024 * 1024, LINK_LIMIT = 40, LIST_TIMEOUT_MS = 10000 };

/* Never PATH, which may lead into a workspace. */
static const char *const program_folders[] = {"/usr/bin", "/bin"};

struct host_image_packer {
    struct arena *arena;
    struct tar *tar;
    struct error *error;
    const char *loader;
    struct strings packed;
};

static bool pack_once(struct host_image_packer *packer, const char *path, mode_t type,
                      const char *target)
{
    if (strings_contain(&packer->packed, path))
        return true;
    strings_add(packer->arena, &packer->packed, path);
    AUTO_ARENA struct arena arena = {0};
    size_t length = 0;
    const char *content = S_ISREG(type) ? file_read(&arena, path, FILE_LIMIT, &length) : target;
    if (S_ISREG(type) && !content)
        return error_errno(packer->error, "cannot read %s", path);
    return tar_add(packer->tar, path + 1, type | 0755, content, length, packer->error);
}

/* Packs every folder and link on the way too, so that the path leads to the same file inside. */
static bool pack_path(struct host_image_packer *packer, const char *path, int links_left)
{
    struct arena *arena = packer->arena;
    struct strings steps = text_split(arena, path, "/");
    const char *at = "/";
    for (size_t i = 0; i < steps.count; i++) {
        const char *next = path_clean(arena, path_join(arena, at, steps.items[i]));
        struct stat status;
        char target[PATH_MAX] = "";
        if (lstat(next, &status) < 0 ||
            (S_ISLNK(status.st_mode) && readlink(next, target, sizeof target - 1) < 0))
            return error_errno(packer->error, "cannot examine %s", next);
        if (next[1] && !pack_once(packer, next, status.st_mode & S_IFMT, target))
            return false;
        if (*target && !links_left)
            return error_set(packer->error, "too many links lead from %s", path);
        if (*target) {
            struct strings rest = {.items = steps.items + i + 1, .count = steps.count - i - 1};
            const char *onward = arena_format(arena, "%s/%s", path_join(arena, at, target),
                                              strings_join(arena, &rest, "/"));
            return pack_path(packer, onward, links_left - 1);
        }
        at = next;
    }
    return true;
}

/* The loader lists them without running the program; for a script or a static one it fails. */
static bool pack_libraries(struct host_image_packer *packer, const char *program)
{
    AUTO_BUFFER struct buffer list = {0};
    int status = process_capture((const char *[]){packer->loader, "--list", program, NULL},
                                 LIST_TIMEOUT_MS, &list, false, packer->error);
    if (status != 0)
        return status > 0;
    struct strings words = text_split(packer->arena, buffer_text(&list), " \t\n");
    EACH (word, &words)
        if (**word == '/' && !pack_path(packer, *word, LINK_LIMIT))
            return false;
    return true;
}

static bool pack_program(struct host_image_packer *packer, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(program_folders); i++) {
        const char *path = path_join(packer->arena, program_folders[i], name);
        if (access(path, R_OK | X_OK) < 0)
            continue;
        const char *real = path_real(packer->arena, path);
        bool known = real && strings_contain(&packer->packed, real);
        if (!pack_path(packer, path, LINK_LIMIT) || (!known && !pack_libraries(packer, path)))
            return false;
    }
    return true;
}

static bool pack_skeleton(struct host_image_packer *packer)
{
    struct tar *tar = packer->tar;
    struct error *error = packer->error;
    const char *cache = "/etc/ld.so.cache";
    return pack_path(packer, access(cache, R_OK) == 0 ? cache : "/etc", LINK_LIMIT) &&
           tar_add_text(tar, "etc/passwd", "root:x:0:0:root:/root:/bin/sh\n", error) &&
           tar_add_text(tar, "etc/group", "root:x:0:\n", error) &&
           tar_add(tar, "tmp", S_IFDIR | 01777, NULL, 0, error);
}

bool host_image_pack(struct arena *arena, struct tar *tar, struct error *error)
{
    Dl_info loader;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands the address over as a number */
    if (!dladdr((void *)getauxval(AT_BASE), &loader))
        return error_set(error, "cannot find the system's dynamic loader");
    struct host_image_packer packer = {
        .arena = arena, .tar = tar, .error = error, .loader = loader.dli_fname};
    struct strings rows = embedded_rows(arena, "images/host-tools.txt");
    struct strings names = text_split(arena, strings_join(arena, &rows, " "), " ");
    for (size_t i = 0; i < names.count; i++) {
        event_progress("packing this host's tools", i, names.count);
        if (!pack_program(&packer, names.items[i]))
            return false;
    }
    return pack_skeleton(&packer);
}
