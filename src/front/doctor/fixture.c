#include "front/doctor/fixture.h"

#include "base/address.h"
#include "base/event.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/state.h"
#include "guest/init/self_test.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

enum { BACKLOG = 8 };

static const struct {
    const char *name;
    const char *text;
} workspace_files[] = {
    {"file", SELF_TEST_MARKER},
    {".env", "PASSWORD=" SELF_TEST_MARKER "\n"},
    {".vscode/tasks.json", "{}\n"},
    {".git/HEAD", "ref: refs/heads/main\n"},
    {".git/hooks/pre-commit", "\n"},
    {".git/objects/info/packs", "\n"},
    {".git/refs/.keep", ""},
    {".git/config",
     "[remote \"origin\"]\n\turl = https://user:" SELF_TEST_MARKER "@git.invalid/\n"},
};

static const char *make_folder(struct arena *arena, const char *parent, const char *name,
                               struct error *error)
{
    char *path = arena_format(arena, "%s/%s-XXXXXX", path_resolve(arena, parent), name);
    if (mkdtemp(path))
        return path;
    error_errno(error, "cannot make a folder in %s", parent);
    return NULL;
}

bool fixture_make_folders(struct arena *arena, const struct settings *settings, bool for_proofs,
                          struct fixture_folders *folders, struct error *error)
{
    *folders = (struct fixture_folders){0};
    const char *state = state_folder(arena);
    if (!state_make_folder(state, error))
        return false;
    folders->own = make_folder(arena, state, "doctor", error);
    if (!folders->own || !for_proofs)
        return folders->own;
    const char *named = text_from_environment("TMPDIR");
    folders->home = make_folder(arena, settings->home, ".qodersbx-doctor", error);
    folders->temporary =
        make_folder(arena, named && *named == '/' ? named : "/tmp", "qodersbx", error);
    if (folders->temporary)
        return true;
    fixture_remove_folders(folders);
    return error_hint(error, "set TMPDIR to a folder that you can write");
}

void fixture_remove_folders(const struct fixture_folders *folders)
{
    const char *const paths[] = {folders->own, folders->temporary, folders->home};
    struct error error;
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i] && !file_remove_tree(AT_FDCWD, paths[i], &error))
            event_warning("%s", error.text);
}

static bool put_file(struct arena *arena, const char *path, const char *text, struct error *error)
{
    if (!file_make_folders(path_parent(arena, path), 0700, error))
        return false;
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return (fd >= 0 && file_write_all(fd, text, strlen(text))) ||
           error_errno(error, "cannot write %s", path);
}

static bool put_files(struct arena *arena, const struct fixture *fixture, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(workspace_files); i++)
        if (!put_file(arena, path_join(arena, fixture->workspace, workspace_files[i].name),
                      workspace_files[i].text, error))
            return false;
    const char *const outside[] = {fixture->state_file, fixture->temporary_file,
                                   fixture->home_file};
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        if (outside[i] && !put_file(arena, outside[i], SELF_TEST_MARKER, error))
            return false;
    return symlink(fixture->temporary_file, path_join(arena, fixture->workspace, "link")) == 0 ||
           error_errno(error, "cannot make a link in %s", fixture->workspace);
}

/* Nothing accepts: a connection waits in the backlog, which is all that an attempt needs. */
static int listen_at(int type, struct sockaddr *address, socklen_t length)
{
    int fd = socket(address->sa_family, type | SOCK_CLOEXEC, 0);
    if (fd >= 0 && bind(fd, address, length) == 0 && getsockname(fd, address, &length) == 0 &&
        (type == SOCK_DGRAM || listen(fd, BACKLOG) == 0))
        return fd;
    fd_close(&fd);
    return -1;
}

static int listen_on_loopback(struct arena *arena, int type, const char **port, struct error *error)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = listen_at(type, (struct sockaddr *)&address, sizeof address);
    if (fd < 0)
        error_errno(error, "cannot listen on loopback");
    *port = arena_format(arena, "%u", ntohs(address.sin_port));
    return fd;
}

/* It greets a request that has the key, and repeats any. */
static bool start_key_server(struct arena *arena, struct fixture *fixture, struct error *error)
{
    static const char key[] = SELF_TEST_MARKER "0123456789";
    AUTO_CLOSE int listener = listen_on_loopback(arena, SOCK_STREAM, &fixture->key_port, error);
    setenv(SELF_TEST_KEY, key, true);
    pid_t server = listener < 0 ? -1 : fork();
    if (server)
        return server > 0 || (listener >= 0 && error_errno(error, "cannot start a server"));
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    process_keep_descriptors((int[]){listener}, 1);
    for (int fd; (fd = accept(0, NULL, NULL)) >= 0; close(fd)) {
        char request[512] = {0};
        if (read(fd, request, sizeof request - 1) > 0)
            dprintf(fd, "HTTP/1.0 %d -\r\n\r\n%s", strstr(request, key) ? 200 : 401, request);
    }
    _exit(0);
}

static bool listen_by_name(const char *name, struct error *error)
{
    struct sockaddr_un address;
    socklen_t size = address_to_unix(name, &address);
    if (!size)
        return error_set(error, "%s is too long for a socket; set TMPDIR to a shorter path", name);
    return listen_at(SOCK_STREAM, (struct sockaddr *)&address, size) >= 0 ||
           error_errno(error, "cannot listen at %s", name);
}

bool fixture_set(struct arena *arena, const struct fixture_folders *folders, const char *name,
                 struct fixture *fixture, struct error *error)
{
    const char *own = path_join(arena, folders->own, name);
    *fixture = (struct fixture){.workspace = path_join(arena, own, "workspace")};
    setenv("XDG_STATE_HOME", path_join(arena, own, "state"), true);
    if (!file_make_folders(fixture->workspace, 0700, error))
        return false;
    if (!folders->temporary)
        return true;
    (void)!chown(fixture->workspace, (uid_t)-1, getegid()); /* a parent may hand down its group */
    setenv(FIXTURE_SECRET_VARIABLE, SELF_TEST_MARKER, true);
    prctl(PR_SET_NAME, SELF_TEST_MARKER, 0, 0, 0);
    fixture->process_name_file = arena_format(arena, "/proc/%d/comm", getpid());
    fixture->state_file = path_join(arena, state_folder(arena), "canary");
    fixture->temporary_file = path_join(arena, folders->temporary, name);
    fixture->home_file = folders->home ? path_join(arena, folders->home, name) : NULL;
    fixture->named_socket = arena_format(arena, "%s.sock", fixture->temporary_file);
    fixture->abstract_socket = arena_format(arena, "@%s-%s", path_name(folders->temporary), name);
    return put_files(arena, fixture, error) &&
           listen_on_loopback(arena, SOCK_STREAM, &fixture->tcp_port, error) >= 0 &&
           listen_on_loopback(arena, SOCK_DGRAM, &fixture->udp_port, error) >= 0 &&
           start_key_server(arena, fixture, error) &&
           listen_by_name(fixture->named_socket, error) &&
           listen_by_name(fixture->abstract_socket, error);
}

/* So that `--unhide .env` opens the fixture's .env as it would the project's. */
static void copy_paths(struct arena *arena, const char *from, const char *to,
                       struct setting_list *paths)
{
    for (size_t i = 0, count = paths->count; i < count; i++) {
        const char *below = path_below(path_clean(arena, paths->items[i].value), from);
        struct setting copy = {below ? path_join(arena, to, below) : NULL, paths->items[i].origin};
        if (below && *below && access(copy.value, F_OK) == 0)
            PUSH(arena, paths, copy);
    }
}

void fixture_adopt(struct arena *arena, const struct fixture *fixture, struct settings *settings)
{
    copy_paths(arena, settings->workspace.identity, fixture->workspace, &settings->allow_paths);
    copy_paths(arena, settings->workspace.identity, fixture->workspace, &settings->read_paths);
    copy_paths(arena, settings->workspace.identity, fixture->workspace, &settings->unhide_paths);
    settings->workspace = workspace_at(fixture->workspace);
    settings->folder = fixture->workspace;
    strings_add(arena, &settings->writable, fixture->workspace);
    settings->logins.count = 0;
    settings->network.published.count = 0;
    settings->network.proxy_command = NULL;
    settings->network.keys = settings->network.requests = (struct setting_list){0};
    if (!fixture->key_port || settings->network.mode == NETWORK_FULL)
        return;
    uint16_t port = (uint16_t)strtoul(fixture->key_port, NULL, 10);
    PUSH(arena, &settings->network.host_ports, (struct port_pair){port, port});
    PUSH(
        arena, &settings->network.keys,
        (struct setting){arena_format(arena, SELF_TEST_KEY "=http://localhost:%u", port), "--key"});
}
