#include "runtimes/kubernetes/kubectl.h"

#include "base/file.h"
#include "base/path.h"
#include "base/process.h"

#include <string.h>
#include <sys/mman.h>

enum { PATIENCE_MS = 60000, MAX_REPLY = 32 << 20 };

bool kubectl_find(struct arena *arena, const struct settings *settings, struct kubectl *kubectl)
{
    const struct kubernetes_settings *place = &settings->kubernetes;
    const char *program = process_find(arena, "kubectl", &settings->writable);
    *kubectl = (struct kubectl){
        .environment = process_safe_environment(arena, &settings->writable, "KUBECONFIG=")};
    /* It starts in "/". */
    struct strings files = text_split(arena, text_from_environment("KUBECONFIG") ?: "", ":");
    EACH (file, &files)
        *file = path_join(arena, settings->folder, *file);
    if (files.count)
        strings_add(arena, &kubectl->environment,
                    arena_format(arena, "KUBECONFIG=%s", strings_join(arena, &files, ":")));
    STRINGS_ADD(arena, &kubectl->words, program);
    if (place->context)
        strings_add(arena, &kubectl->words, arena_format(arena, "--context=%s", place->context));
    if (place->namespace)
        strings_add(arena, &kubectl->words,
                    arena_format(arena, "--namespace=%s", place->namespace));
    return program;
}

pid_t kubectl_start(const struct kubectl *kubectl, const char *const *words, const int streams[3],
                    struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings all = {0};
    strings_add_all(&arena, &all, &kubectl->words);
    strings_add_vector(&arena, &all, words);
    return process_start(&(struct process_options){.arguments = all.items,
                                                   .environment = kubectl->environment.items,
                                                   .descriptors = streams,
                                                   .descriptor_count = 3},
                         error);
}

static const char *read_back(struct arena *arena, int fd)
{
    AUTO_BUFFER struct buffer text = {0};
    lseek(fd, 0, SEEK_SET);
    file_read_fd(fd, MAX_REPLY, &text);
    return text_trim(arena, buffer_text(&text));
}

const struct json *kubectl_run(struct arena *arena, const struct kubectl *kubectl,
                               const char *const *words, const struct json *input,
                               struct error *error)
{
    AUTO_CLOSE int in = memfd_create("input", MFD_CLOEXEC);
    AUTO_CLOSE int out = memfd_create("output", MFD_CLOEXEC);
    AUTO_CLOSE int err = memfd_create("errors", MFD_CLOEXEC);
    AUTO_BUFFER struct buffer text = {0};
    if (input)
        json_write(input, JSON_ONE_LINE, &text);
    (void)!pwrite(in, buffer_text(&text), text.length, 0);
    pid_t child = kubectl_start(kubectl, words, (int[]){in, out, err}, error);
    int status = child < 0 ? 0 : process_wait(child, PATIENCE_MS);
    const char *said = read_back(arena, status ? err : out);
    const char *last = strrchr(said, '\n') ? strrchr(said, '\n') + 1 : said;
    if (status < 0)
        error_set(error, "the cluster has not answered in %d s", PATIENCE_MS / 1000);
    else if (status)
        error_set(error, "%.1200s", last);
    else if (child > 0)
        return *said == '{' ? json_parse(arena, said, strlen(said), error)
                            : json_new(arena, JSON_OBJECT);
    return NULL;
}
