#include "workspace/task/text_merge.h"

#include "base/file.h"
#include "base/process.h"

#include <string.h>
#include <sys/mman.h>

enum { TIMEOUT_MS = 60000, MAX_RESULT = 64 << 20, MOST_CONFLICTS = 127 };

static int as_file(const struct buffer *text)
{
    AUTO_CLOSE int fd = memfd_create("text", MFD_CLOEXEC);
    return fd >= 0 && file_write_all(fd, text->bytes, text->length) ? fd_take(&fd) : -1;
}

static bool is_text(const struct buffer *text)
{
    return strlen(buffer_text(text)) == text->length;
}

static size_t find_first_conflict(const char *text)
{
    size_t line = 1;
    for (const char *end = strstr(text, "<<<<<<< "); end && text < end; text++)
        line += *text == '\n';
    return line;
}

const char *text_merge(struct arena *arena, const struct settings *settings,
                       const struct buffer *ours, const struct buffer *base,
                       const struct buffer *theirs, struct error *error)
{
    static const char *const environment[] = {"GIT_DIR=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
                                              "GIT_CONFIG_GLOBAL=/dev/null", NULL};
    const char *git = process_find(arena, "git", &settings->writable);
    if (!git || !is_text(ours) || !is_text(base) || !is_text(theirs)) {
        error_set(error, "both have changed it, and %s",
                  git ? "it is not text" : "git, which would merge it, is not installed");
        return NULL;
    }
    AUTO_BUFFER struct buffer merged = {0};
    AUTO_CLOSE int output = as_file(&merged);
    AUTO_CLOSE int first = as_file(ours);
    AUTO_CLOSE int second = as_file(base);
    AUTO_CLOSE int third = as_file(theirs);
    pid_t child = first < 0 || second < 0 || third < 0
                      ? -1
                      : process_start(
                            &(struct process_options){
                                .arguments = (const char *[]){git, "merge-file", "-p", "/dev/fd/3",
                                                              "/dev/fd/4", "/dev/fd/5", NULL},
                                .environment = environment,
                                .descriptors = (int[]){-1, output, -1, first, second, third},
                                .descriptor_count = 6},
                            error);
    int status = child < 0 ? -1 : process_wait(child, TIMEOUT_MS);
    if (status < 0 || status > MOST_CONFLICTS || lseek(output, 0, SEEK_SET) < 0 ||
        !file_read_fd(output, MAX_RESULT, &merged))
        error_set(error, "both have changed it, and git merge-file has failed");
    else if (status)
        error_set(error, "both have changed the same lines, from line %zu on",
                  find_first_conflict(buffer_text(&merged)));
    else
        return buffer_copy(arena, &merged);
    return NULL;
}
