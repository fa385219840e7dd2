/* What init must know of its sandbox before it starts a command. */
#pragma once

#include "base/error.h"
#include "protocol/wire.h"

#include <sys/types.h>

/* The setup greets init with this number, and MESSAGE_READY answers with it. Raise it with any
 * change to a frame or a message. */
enum { SETUP_VERSION = 3 };

/* Where init listens after MESSAGE_HOOK. An agent's hook sends its request, and then gets one byte,
 * the status to exit with, and the text to print. */
#define SETUP_HOOK_SOCKET "/.qodersbx/run/hook"
enum { SETUP_HOOK_BLOCKS = 2 };
/* The same with the id SETUP_SERVER_ID. The client sends a server's number on a line, then MCP. */
#define SETUP_SERVER_SOCKET "/.qodersbx/run/mcp"
enum { SETUP_SERVER_ID = 1 };

enum { ENFORCES_MEMORY = 1, ENFORCES_CPUS = 2, ENFORCES_PIDS = 4 };

struct setup_check {
    const char *path;
    uint64_t inode;
};

struct setup {
    /* The command's ids, as the sandbox numbers them. */
    uid_t uid;
    gid_t gid;
    VECTOR(gid_t) groups;
    /* Init starts as the container's root, with SETUID, SETGID, SETPCAP, KILL and CHOWN. It moves
     * to an id of its own, and gives each command the ids above. */
    bool switches_ids;
    bool links_down;                   /* take down every link but loopback; needs NET_ADMIN */
    bool sees_attempts;                /* it has no route out; see guest/init/attempts.h */
    bool has_own_system;               /* its programs are not the host's */
    bool expects_gvisor;               /* refuse to go on under any other kernel */
    bool passes_environment;           /* the host does not know the image's, and init has it */
    uint32_t patience_ms;              /* with no ping for this long it ends itself; or 0 */
    uint32_t process_limit;            /* RLIMIT_NPROC for commands, or 0 */
    struct strings environment;        /* the image's; a command's own variables win */
    struct strings scratch;            /* tmpfs folders that may have taken on an image's mode */
    struct strings links;              /* to make in those: a path and its target, in turn */
    struct strings writable;           /* if any are named, Landlock allows writing only there */
    VECTOR(struct setup_check) checks; /* the mounts that init finds must be the ones planned */
    struct strings addresses;          /* to be made local, for init to listen on; NET_ADMIN */
    struct strings devices;            /* a command must be able to open them */
    /* Where an engine builds the sandbox: all that it may mount, and where its own settings are. */
    struct strings mount_points;
    const char *engine_settings;
    bool admits_nvidia; /* it was also asked for that driver's files */
};

void setup_write(const struct setup *setup, struct buffer *payload);
bool setup_read(struct arena *arena, struct wire *payload, struct setup *setup,
                struct error *error);
