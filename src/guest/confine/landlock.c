#include "guest/confine/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* Spelled out, since the headers may be older than the kernel. */
enum {
    ACCESS_REFER = 1 << 13,
    ACCESS_TRUNCATE = 1 << 14,
    SCOPE_ABSTRACT_SOCKETS = 1 << 0,
    SCOPE_SIGNALS = 1 << 1,
    VERSION_WITH_REFER = 2, /* the first forbids every move between folders */
    VERSION_WITH_TRUNCATE = 3,
    VERSION_WITH_SCOPES = 6,
};

struct ruleset {
    uint64_t files;
    uint64_t network;
    uint64_t scopes;
};

static const uint64_t file_writes = LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE;
static const uint64_t folder_writes =
    LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_CHAR |
    LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK |
    LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_BLOCK | LANDLOCK_ACCESS_FS_MAKE_SYM |
    ACCESS_REFER;

static bool allow(int rules, uint64_t handled, const char *path, struct error *error)
{
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_errno(error, "cannot open %s for Landlock", path);
    struct landlock_path_beneath_attr rule = {
        .allowed_access = S_ISDIR(status.st_mode) ? handled : handled & file_writes,
        .parent_fd = fd};
    return syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0 ||
           error_errno(error, "cannot add %s to the Landlock rules", path);
}

bool landlock_restrict(const struct strings *writable, struct error *error)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < VERSION_WITH_REFER)
        return true;
    struct ruleset ruleset = {.files = file_writes | folder_writes};
    if (version < VERSION_WITH_TRUNCATE)
        ruleset.files &= ~(uint64_t)ACCESS_TRUNCATE;
    if (version >= VERSION_WITH_SCOPES)
        ruleset.scopes = SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS;
    AUTO_CLOSE int rules = (int)syscall(SYS_landlock_create_ruleset, &ruleset, sizeof ruleset, 0);
    if (rules < 0)
        return error_errno(error, "cannot create the Landlock rules");
    EACH (path, writable)
        if (!allow(rules, ruleset.files, *path, error))
            return false;
    return (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            syscall(SYS_landlock_restrict_self, rules, 0) == 0) ||
           error_errno(error, "cannot apply the Landlock rules");
}
