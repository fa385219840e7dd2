#include "run/warm/slot.h"

#include "base/state.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>

int slot_open_folder(struct arena *arena, struct error *error)
{
    const char *path = state_socket_folder(arena);
    if (!state_make_folder(path, error))
        return -1;
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        error_errno(error, "cannot open %s", path);
    return folder;
}

static const char *file_name(const struct slot *slot, const char *ending)
{
    return arena_format(slot->arena, "%s.%s", slot->name, ending);
}

/* By way of the descriptor, since the folder's own path may be too long for a socket. */
static struct sockaddr_un address_of(const struct slot *slot)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%.32s.sock", slot->folder,
             slot->name);
    return address;
}

const char *slot_backend(const struct slot *slot)
{
    char name[32];
    ssize_t length = readlinkat(slot->folder, file_name(slot, "backend"), name, sizeof name);
    return length > 0 ? arena_copy_bytes(slot->arena, name, (size_t)length) : NULL;
}

int slot_connect(const struct slot *slot)
{
    struct sockaddr_un address = address_of(slot);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0 ? fd_take(&fd)
                                                                                    : -1;
}

int slot_lock(const struct slot *slot, bool wait)
{
    struct flock range = {
        .l_type = F_WRLCK, .l_start = (off_t)(strtoull(slot->name, NULL, 16) >> 34), .l_len = 1};
    AUTO_CLOSE int fd = openat(slot->folder, "locks", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    /* The process's own kind of lock, which no child of the keeper can carry off. */
    return fd >= 0 && fcntl(fd, wait ? F_SETLKW : F_SETLK, &range) == 0 ? fd_take(&fd) : -1;
}

static void remove_files(const struct slot *slot)
{
    unlinkat(slot->folder, file_name(slot, "sock"), 0);
    unlinkat(slot->folder, file_name(slot, "backend"), 0);
}

int slot_listen(const struct slot *slot, const char *backend)
{
    struct sockaddr_un address = address_of(slot);
    remove_files(slot);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(fd, SOMAXCONN) < 0 ||
        symlinkat(backend, slot->folder, file_name(slot, "backend")) < 0)
        return -1;
    return fd_take(&fd);
}

void slot_clear(const struct slot *slot)
{
    AUTO_CLOSE int lock = slot_lock(slot, false);
    AUTO_CLOSE int successor = lock < 0 ? -1 : slot_connect(slot);
    if (lock >= 0 && successor < 0 && errno != EAGAIN)
        remove_files(slot);
}
