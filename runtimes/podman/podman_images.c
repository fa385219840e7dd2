#include "runtimes/podman/podman_images.h"

#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/state.h"
#include "formats/base64.h"
#include "runtimes/container/container.h"
#include "runtimes/container/remover.h"
#include "runtimes/image/recipe.h"
#include "runtimes/podman/image_cache.h"
#include "runtimes/podman/podman_arguments.h"

#include <poll.h>
#include <string.h>
#include <sys/mman.h>

enum { LATE_CREATE_MS = 2000, COPY_MS = 10 * 60 * 1000 };

static const struct podman_command *command_of(struct image_store *store)
{
    return &((struct podman_images *)store)->command;
}

static bool inspect(struct image_store *store, struct arena *arena, const char *reference,
                    const struct json **found, struct error *error)
{
    const struct podman_images *images = (struct podman_images *)store;
    return image_cache_inspect(&images->command, images->cache_prefix, arena, reference, found,
                               error);
}

static struct strings login_files(struct arena *arena)
{
    const char *runtime = text_from_environment("XDG_RUNTIME_DIR");
    const char *config = text_from_environment("XDG_CONFIG_HOME")
                             ?: path_join(arena, state_home_folder(arena), ".config");
    const char *usual = runtime ? path_join(arena, runtime, "containers/auth.json")
                                : arena_format(arena, "/run/containers/%u/auth.json", geteuid());
    struct strings files = {0};
    STRINGS_ADD(arena, &files, text_from_environment("REGISTRY_AUTH_FILE") ?: usual,
                path_join(arena, config, "containers/auth.json"));
    return files;
}

/* A file in memory, so that the password is in no argument list and on no disk. */
static int open_login(struct arena *arena, const struct registry_login *login)
{
    struct json *file = json_new(arena, JSON_OBJECT);
    struct json *entry =
        json_put_object(arena, json_put_object(arena, file, "auths"), login->server);
    const char *pair = arena_format(arena, "%s:%s", login->user ?: "", login->password ?: "");
    json_put_text(arena, entry, "auth", base64_encode(arena, pair, strlen(pair)));
    json_put_text(arena, entry, "identitytoken", login->token);
    AUTO_BUFFER struct buffer text = {0};
    json_write(file, JSON_ONE_LINE, &text);
    AUTO_CLOSE int fd = memfd_create("qodersbx", MFD_CLOEXEC);
    return fd >= 0 && file_write_all(fd, text.bytes, text.length) ? fd_take(&fd) : -1;
}

/* Podman finds stored logins by itself, but does not know Docker's credsStore. */
static bool pull(struct image_store *store, const char *reference,
                 const struct registry_login *login, bool fails_fast, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUILD_LOG struct build_log log = {0};
    AUTO_CLOSE int input = login->is_from_helper ? open_login(&arena, login) : -1;
    if (login->is_from_helper && input < 0)
        return error_errno(error, "cannot pass the login to Podman");
    /* Off a terminal it says nothing while a layer downloads. */
    struct podman_call call = {
        .words = input < 0 ? PODMAN_WORDS("pull", "--", reference)
                           : PODMAN_WORDS("pull", "--authfile=/dev/stdin", "--", reference),
        .input = &input,
        .log = &log,
        .timeout_ms = BUILD_LOG_BUILD_MS,
        .first_words = "Copying",
        .first_timeout_ms = fails_fast ? BUILD_LOG_FAST_PULL_MS : 60 * 1000};
    return podman_command_run(command_of(store), &call, error);
}

static bool can_pull(struct image_store *store, const char *reference)
{
    AUTO_BUFFER struct buffer manifest = {0};
    struct error error;
    struct podman_call call = {.words = PODMAN_WORDS("manifest", "inspect", reference),
                               .output = &manifest,
                               .timeout_ms = BUILD_LOG_FAST_PULL_MS};
    return podman_command_run(command_of(store), &call, &error);
}

/* With no layers kept, a failure leaves none. Steps get the proxy variables that Podman has. */
static bool build(struct image_store *store, const struct image_store_build *job,
                  struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUILD_LOG struct build_log log = {0};
    struct podman_command command = {command_of(store)->program,
                                     docker_config_proxies(&arena, NULL)};
    strings_add_missing(&arena, &command.environment, &command_of(store)->environment);
    struct strings words = {0};
    STRINGS_ADD(&arena, &words, "build", "--layers=false", "--force-rm", "--format=docker",
                "--file", RECIPE_FILE, "--tag", job->tag, "--label",
                arena_format(&arena, IMAGE_STORE_LABEL "=%s", job->kind));
    /* Podman 4.3 leaves these empty. */
    struct strings platform = recipe_platform(&arena);
    EACH (argument, &platform)
        STRINGS_ADD(&arena, &words, "--build-arg", *argument);
    strings_add(&arena, &words, "-");
    struct podman_call call = {.words = words.items,
                               .input = &job->context,
                               .log = &log,
                               .timeout_ms = BUILD_LOG_BUILD_MS};
    return podman_command_run(&command, &call, error) || build_log_explain(&log, error);
}

static bool import(struct image_store *store, const char *tag, const char *kind, int root,
                   struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUILD_LOG struct build_log log = {0};
    struct podman_call call = {
        .words =
            PODMAN_WORDS("import", "--change",
                         arena_format(&arena, "LABEL " IMAGE_STORE_LABEL "=%s", kind), "-", tag),
        .input = &root,
        .log = &log,
        .timeout_ms = BUILD_LOG_BUILD_MS};
    return podman_command_run(command_of(store), &call, error);
}

static const struct json *list(struct image_store *store, struct arena *arena, struct error *error)
{
    const char *filter = "--filter=label=" IMAGE_STORE_LABEL;
    const char *text = podman_command_ask(command_of(store), arena,
                                          PODMAN_WORDS("images", "--format=json", filter), error);
    return text ? json_parse(arena, text, strlen(text), error) : NULL;
}

struct podman_image_reader {
    const struct podman_command *command;
    const char *name;
};

/* Twice, since the container may still have been in the making. */
static void remove_reader(void *context)
{
    const struct podman_image_reader *reader = context;
    if (remover_await_owner())
        return;
    podman_command_remove_container(reader->command, reader->name);
    poll(NULL, 0, LATE_CREATE_MS);
    podman_command_remove_container(reader->command, reader->name);
}

static bool copy_out(const struct podman_image_reader *reader, struct image_store_file *file,
                     struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct podman_call call = {
        .words = PODMAN_WORDS("cp", arena_format(&arena, "%s:%s", reader->name, file->path), "-"),
        .output = &file->tar};
    if (podman_command_run(reader->command, &call, error))
        return true;
    buffer_truncate(&file->tar, 0);
    return strstr(error->text, "could not be found") != NULL;
}

/* Through a container that is never started. */
static bool fetch(struct image_store *store, const char *id, struct image_store_file *files,
                  size_t count, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct podman_image_reader reader = {.command = command_of(store),
                                         .name = image_store_reader_name(&arena)};
    AUTO_CLOSE int remover = remover_start(remove_reader, &reader, NULL, 0, error);
    /* For a new mapping of ids, Podman may copy the whole image. Here it has the time for that. */
    struct podman_call call = {
        .words = PODMAN_WORDS("create", "--name", reader.name, "--pull=never",
                              ("--label=" CONTAINER_LABEL "=1"), "--network=none", "--ipc=private",
                              "--cgroups=enabled", "--http-proxy=false", "--image-volume=ignore",
                              "--entrypoint=none", podman_arguments_for_ids(), id),
        .timeout_ms = geteuid() ? COPY_MS : 0};
    if (remover < 0)
        return false;
    bool good = podman_command_run(reader.command, &call, error);
    for (size_t i = 0; good && i < count; i++)
        good = copy_out(&reader, &files[i], error);
    if (podman_command_remove_container(reader.command, reader.name))
        remover_tell(remover, 'g');
    return good;
}

void podman_images_open(struct podman_images *images, struct arena *arena, const char *program,
                        const struct settings *settings)
{
    images->store = (struct image_store){.engine = "podman",
                                         .login_files = login_files,
                                         .inspect = inspect,
                                         .pull = pull,
                                         .can_pull = can_pull,
                                         .build = build,
                                         .import = import,
                                         .list = list,
                                         .fetch = fetch};
    podman_removal_offer(&images->store);
    images->command = (struct podman_command){
        program, process_safe_environment(arena, &settings->writable, "LISTEN_")};
    images->cache_prefix = image_cache_prefix(arena, &images->command);
}
