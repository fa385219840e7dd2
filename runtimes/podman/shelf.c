#include "runtimes/podman/shelf.h"

#include "runtimes/container/container.h"
#include "runtimes/container/watcher.h"
#include "runtimes/podman/memo.h"
#include "runtimes/podman/words.h"

#include <poll.h>
#include <string.h>

enum { LATE_CREATE_MS = 2000, COPY_MS = 10 * 60 * 1000 };

static const struct tool *tool_of(struct store *store)
{
    return &((struct shelf *)store)->tool;
}

static bool inspect(struct store *store, struct arena *arena, const char *reference,
                    const struct json **found, struct error *error)
{
    const struct shelf *shelf = (struct shelf *)store;
    return memo_inspect(&shelf->tool, shelf->memo_prefix, arena, reference, found, error);
}

static bool pull(struct store *store, const char *reference, bool hasty, struct error *error)
{
    AUTO_TRANSCRIPT struct transcript transcript = {0};
    /* Off a terminal it says nothing while a layer downloads. */
    struct tool_call call = {.words = TOOL_WORDS("pull", reference),
                             .transcript = &transcript,
                             .patience_ms = TRANSCRIPT_BUILD_MS,
                             .first_words = "Copying",
                             .first_patience_ms = hasty ? TRANSCRIPT_HASTY_PULL_MS : 60 * 1000};
    return tool_run(tool_of(store), &call, error);
}

/* With no layers kept, a failure leaves none. */
static bool build(struct store *store, const char *tag, const char *kind, int context,
                  struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_TRANSCRIPT struct transcript transcript = {0};
    struct tool_call call = {
        .words = TOOL_WORDS("build", "--layers=false", "--force-rm", "--format=docker", "--tag",
                            tag, "--label", arena_format(&arena, STORE_LABEL "=%s", kind), "-"),
        .input = &context,
        .transcript = &transcript,
        .patience_ms = TRANSCRIPT_BUILD_MS};
    return tool_run(tool_of(store), &call, error) || transcript_explain(&transcript, error);
}

static bool import(struct store *store, const char *tag, const char *kind, int root,
                   struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_TRANSCRIPT struct transcript transcript = {0};
    struct tool_call call = {
        .words = TOOL_WORDS("import", "--change",
                            arena_format(&arena, "LABEL " STORE_LABEL "=%s", kind), "-", tag),
        .input = &root,
        .transcript = &transcript,
        .patience_ms = TRANSCRIPT_BUILD_MS};
    return tool_run(tool_of(store), &call, error);
}

static const struct json *list(struct store *store, struct arena *arena, struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    struct tool_call call = {
        .words = TOOL_WORDS("images", "--format=json", ("--filter=label=" STORE_LABEL)),
        .output = &text};
    if (!tool_run(tool_of(store), &call, error))
        return NULL;
    return json_parse(arena, buffer_text(&text), text.length, error);
}

struct reader {
    const struct tool *tool;
    const char *name;
};

/* Twice, since the container may still have been in the making. */
static void watch_reader(void *context)
{
    const struct reader *reader = context;
    if (watcher_await_owner())
        return;
    tool_remove_container(reader->tool, reader->name);
    poll(NULL, 0, LATE_CREATE_MS);
    tool_remove_container(reader->tool, reader->name);
}

static bool copy_out(const struct reader *reader, struct store_file *file, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct tool_call call = {
        .words = TOOL_WORDS("cp", arena_format(&arena, "%s:%s", reader->name, file->path), "-"),
        .output = &file->tar};
    if (tool_run(reader->tool, &call, error))
        return true;
    buffer_truncate(&file->tar, 0);
    return strstr(error->text, "could not be found") != NULL;
}

/* Through a container that is never started. */
static bool fetch(struct store *store, const char *id, struct store_file *files, size_t count,
                  struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct reader reader = {.tool = tool_of(store), .name = store_reader_name(&arena)};
    AUTO_CLOSE int lifeline = watcher_start(watch_reader, &reader, NULL, 0, error);
    /* For a new mapping of ids, Podman may copy the whole image. Here it has the time for that. */
    struct tool_call call = {
        .words = TOOL_WORDS("create", "--name", reader.name, "--pull=never",
                            ("--label=" CONTAINER_LABEL "=1"), "--network=none", "--ipc=private",
                            "--cgroups=enabled", "--http-proxy=false", "--image-volume=ignore",
                            "--entrypoint=none", words_for_ids(), id),
        .patience_ms = geteuid() ? COPY_MS : 0};
    if (lifeline < 0)
        return false;
    bool good = tool_run(reader.tool, &call, error);
    for (size_t i = 0; good && i < count; i++)
        good = copy_out(&reader, &files[i], error);
    if (tool_remove_container(reader.tool, reader.name))
        watcher_tell(lifeline, 'g');
    return good;
}

void shelf_open(struct shelf *shelf, struct arena *arena, const char *program,
                const struct settings *settings)
{
    shelf->store = (struct store){.engine = "podman",
                                  .inspect = inspect,
                                  .pull = pull,
                                  .build = build,
                                  .import = import,
                                  .list = list,
                                  .fetch = fetch};
    shelf->tool = tool_make(arena, program, settings);
    shelf->memo_prefix = memo_prefix(arena, &shelf->tool);
}
