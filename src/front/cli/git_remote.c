#include "front/cli/git_remote.h"

#include "base/file.h"
#include "front/cli/launch.h"
#include "front/cli/say.h"
#include "front/cli/task_view.h"

#include <stdlib.h>
#include <string.h>

/* Byte by byte, since what follows is for the sandbox. */
static bool expect(const char *line, const char *answer)
{
    char byte;
    for (; *line; line++)
        if (read(STDIN_FILENO, &byte, 1) != 1 || byte != *line)
            return false;
    return file_write_all(STDOUT_FILENO, answer, strlen(answer));
}

/* The task's repository may be hostile, so git serves it from a sandbox, as a server would. */
int git_remote_run(struct arena *arena, char **arguments)
{
    static const char *const options[] = {"--enforce",    "--quiet", "--network", "none",
                                          "--checkpoint", "never",   NULL};
    struct error error = {.text = "git runs this, for `git fetch qodersbx::TASK`"};
    struct invocation invocation;
    struct settings *settings = &invocation.settings;
    struct task task;
    unsetenv("GIT_DIR");
    unsetenv("GIT_WORK_TREE");
    if (!arguments[0] || !arguments[1] ||
        !options_read(arena, (char **)options, NULL, &invocation, &error) ||
        !task_view_open(arena, settings, arguments[1], &task, &error))
        return say_error(&error);
    if (!expect("capabilities\n", "connect\n\n") || !expect("connect git-upload-pack\n", "\n")) {
        error_set(&error, "a task can only be fetched from");
        return say_error(&error);
    }
    task_view(arena, &task, settings);
    /* An image may have no git, and the user's lists were not written for this command. */
    if (!settings->managed.count) {
        settings->backend = settings->image = (struct setting){0};
        settings->needs_host_programs = true;
    }
    settings->commands = (struct command_settings){0};
    settings->asked = NULL;
    settings->folder = settings->workspace.identity;
    STRINGS_ADD(arena, &invocation.words, "git", "upload-pack", ".");
    return launch_command(arena, &invocation, LAUNCH_FRESH, NULL);
}
