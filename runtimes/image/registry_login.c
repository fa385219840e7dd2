/* Logins as `docker login` and `podman login` store them. */
#include "runtimes/image/docker_config.h"

#include "base/process.h"
#include "formats/base64.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

enum { HELPER_MS = 15 * 1000, MAX_ANSWER = 64 * 1024, STREAMS = 3 };

#define HUB "docker.io"
#define HUB_SERVER "https://index.docker.io/v1/"

static const char *host_of(struct arena *arena, const char *address)
{
    const char *scheme = strstr(address, "://");
    address = scheme ? scheme + strlen("://") : address;
    const char *host = arena_copy_bytes(arena, address, strcspn(address, "/"));
    return text_equal(host, "index." HUB) || text_equal(host, "registry-1." HUB) ? HUB : host;
}

static const char *registry_of(struct arena *arena, const char *reference)
{
    const char *first = host_of(arena, reference);
    bool is_host = strpbrk(first, ".:") || text_equal(first, "localhost");
    return is_host && strchr(reference, '/') ? first : HUB;
}

/* A key is a registry's name or URL. Podman's may go on with a part of the image's path. */
static const struct json *entry_for(struct arena *arena, const struct json *entries,
                                    const char *reference)
{
    const struct json *best = NULL;
    const char *repository = arena_format(arena, "%s/", reference);
    JSON_EACH (entry, entries) {
        if (!entry->key || !text_equal(host_of(arena, entry->key), registry_of(arena, reference)))
            continue;
        bool has_path = strchr(entry->key, '/') && !strstr(entry->key, "://");
        const char *rest = text_after(repository, entry->key);
        if (has_path ? rest && strchr("/:@", *rest) : !best)
            best = entry;
    }
    return best;
}

/* A file in memory that holds the text, and cannot grow past MAX_ANSWER. */
static int open_stream(const char *text)
{
    AUTO_CLOSE int fd = memfd_create("qodersbx", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    bool good = fd >= 0 &&
                (text ? pwrite(fd, text, strlen(text), 0) >= 0 : ftruncate(fd, MAX_ANSWER) == 0) &&
                fcntl(fd, F_ADD_SEALS, F_SEAL_GROW) == 0;
    return good ? fd_take(&fd) : -1;
}

static const char *written_to(struct arena *arena, int fd)
{
    char *text = arena_alloc(arena, MAX_ANSWER + 1);
    return pread(fd, text, MAX_ANSWER, 0) < 0 ? "" : text_trim(arena, text);
}

/* Its status, or -1. */
static int run_helper(struct arena *arena, const char *program, const struct strings *writable,
                      const int streams[STREAMS], struct error *error)
{
    struct process_options options = {.arguments = (const char *const[]){program, "get", NULL},
                                      .environment =
                                          process_safe_environment(arena, writable, NULL).items,
                                      .descriptors = streams,
                                      .descriptor_count = STREAMS,
                                      .dies_with_us = true};
    pid_t helper = process_start(&options, error);
    int status = helper < 0 ? -1 : process_wait(helper, HELPER_MS);
    if (helper >= 0 && status < 0)
        error_set(error, "it did not answer within %d s", HELPER_MS / 1000);
    return status;
}

static bool take_answer(struct arena *arena, const char *text, struct registry_login *login,
                        struct error *error)
{
    const struct json *answer = json_parse(arena, text, strlen(text), error);
    const char *user = json_get_text(answer, "Username");
    const char *secret = json_get_text(answer, "Secret");
    if (!user || !secret)
        return error_set(error, "its answer is no JSON object with Username and Secret");
    login->is_from_helper = *secret;
    if (*secret && text_equal(user, "<token>")) {
        login->token = secret;
    } else if (*secret) {
        login->user = user;
        login->password = secret;
    }
    return true;
}

static bool ask_helper(struct arena *arena, const char *name, const struct strings *writable,
                       struct registry_login *login, struct error *error)
{
    const char *program = strchr(name, '/') ? NULL : process_find(arena, name, writable);
    if (!program)
        return error_set(error, "it is not on PATH");
    AUTO_CLOSE int input = open_stream(login->server);
    AUTO_CLOSE int output = open_stream(NULL);
    AUTO_CLOSE int errors = open_stream(NULL);
    if (input < 0 || output < 0 || errors < 0)
        return error_errno(error, "cannot start it");
    int status = run_helper(arena, program, writable, (int[]){input, output, errors}, error);
    if (status < 0)
        return false;
    const char *answer = written_to(arena, output);
    if (status == 0)
        return take_answer(arena, answer, login, error);
    if (text_starts_with(answer, "credentials not found"))
        return true;
    /* Never as far as an answer, which would hold the password. */
    const char *cause = *answer && *answer != '{' ? answer : written_to(arena, errors);
    int length = (int)SMALLER(strcspn(cause, "\n{"), (size_t)200);
    return error_set(error, "it ended with status %d%s%.*s", status, length ? ": " : "", length,
                     cause);
}

static bool take_stored(struct arena *arena, const struct json *entry, struct registry_login *login)
{
    const char *token = json_get_text(entry, "identitytoken");
    const char *encoded = json_get_text(entry, "auth") ?: "";
    login->token = token && *token ? token : NULL;
    login->password = json_get_text(entry, "password");
    login->user = login->password ? json_get_text(entry, "username") : NULL;
    if (!*encoded)
        return true;
    AUTO_BUFFER struct buffer pair = {0};
    if (!base64_decode(encoded, &pair) || !strchr(buffer_text(&pair), ':'))
        return false;
    char *rest = buffer_copy(arena, &pair);
    login->user = strsep(&rest, ":");
    login->password = rest;
    return true;
}

static bool find_in(struct arena *arena, const char *reference, const char *file,
                    const struct strings *writable, struct registry_login *login,
                    struct error *error)
{
    const struct json *config = docker_config_read(arena, file);
    const char *helper = json_text(entry_for(arena, json_get(config, "credHelpers"), reference))
                             ?: json_get_text(config, "credsStore");
    if (helper && *helper) {
        const char *name = arena_format(arena, "docker-credential-%s", helper);
        return ask_helper(arena, name, writable, login, error) ||
               error_wrap(error, "the credential helper %s, which %s names, gave no login for %s",
                          name, file, login->server);
    }
    const struct json *entry = entry_for(arena, json_get(config, "auths"), reference);
    return !entry || take_stored(arena, entry, login) ||
           error_set(error, "%s: line %u: \"auth\" is not USER:PASSWORD in Base64; log in again",
                     file, entry->line);
}

bool registry_login_find(struct arena *arena, const char *reference, const struct strings *files,
                         const struct strings *writable, struct registry_login *login,
                         struct error *error)
{
    const char *registry = registry_of(arena, reference);
    *login = (struct registry_login){.server = text_equal(registry, HUB) ? HUB_SERVER : registry};
    for (size_t i = 0; i < files->count && !login->user && !login->token; i++)
        if (!find_in(arena, reference, files->items[i], writable, login, error))
            return false;
    return true;
}
