#include "base/path.h"
#include "base/spelling.h"
#include "front/agents/shells.h"
#include "front/cli/complete.h"
#include "front/cli/flags.h"
#include "front/cli/git_remote.h"
#include "front/cli/help.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "network/keys/key_process.h"
#include "network/keys/key_server.h"
#include "policy/settings/schema.h"

#include <stdio.h>

/* What the shared options at the front of a command line hold. */
struct front {
    bool wants_help;
    bool wants_version;
    char **word; /* the first one after them; NULL where the subcommand will find fault */
};

static struct front read_front(struct arena *arena, char **arguments, bool in_subcommand)
{
    struct flag_reader reader = {.next = arguments};
    struct front front = {0};
    bool understood = true;
    while (flags_at_option(&reader)) {
        struct flag_found found;
        struct error ignored;
        understood = flags_take(arena, &reader, &found, &ignored);
        if (!understood && !in_subcommand) /* else it may be one of the subcommand's own */
            break;
        front.wants_help |= understood && found.id == FLAG_HELP;
        front.wants_version |= understood && found.id == FLAG_VERSION;
    }
    front.word = understood ? reader.next : NULL;
    return front;
}

static int refuse_bare_word(struct arena *arena, char **arguments)
{
    struct strings names = {0};
    for (const struct subcommand *const *each = subcommand_list; *each; each++)
        strings_add(arena, &names, (*each)->name);
    const char *guess = spelling_guess(*arguments, &names);
    const char *word = text_quote(arena, *arguments);
    event_warning("%s is not a subcommand%s; to run it in the sandbox: qodersbx -- %s%s", word,
                  guess ? arena_format(arena, " (did you mean %s?)", guess)
                        : " (qodersbx --help lists them)",
                  word, arguments[1] ? " ..." : "");
    return STATUS_FAILED;
}

/* The options are not repeated, since -e may hold a secret. */
static int refuse_ambiguous(const char *name)
{
    event_warning("%s after options could mean two things:\n"
                  "for the subcommand, put it first: qodersbx %s OPTION...\n"
                  "for a program of that name:       qodersbx OPTION... -- %s",
                  name, name, name);
    return STATUS_FAILED;
}

static int dispatch(struct arena *arena, char **arguments)
{
    const struct subcommand *named = subcommand_find(*arguments);
    if (!*arguments && !(isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))) {
        help_usage(stderr);
        fputs("\nqodersbx --help lists the subcommands and options.\n", stderr);
        return STATUS_FAILED;
    }
    if (text_equal(*arguments, "--complete")) {
        complete_print(arena, arguments + 1);
        return 0;
    }
    if (text_equal(*arguments, SHELLS_FLAG))
        return cmd_agent_as_shell(arena, arguments + 1);
    if (text_equal(*arguments, KEY_PROCESS_FLAG) && arguments[1])
        key_server_run(arguments + 1);
    if (text_equal(*arguments, "--schema")) {
        subcommand_print_json(schema_build(arena), JSON_INDENTED);
        return 0;
    }
    if (*arguments && **arguments != '-' && !named)
        return refuse_bare_word(arena, arguments);
    if (named)
        arguments++;
    struct front front = read_front(arena, arguments, named != NULL);
    if (front.wants_help && named)
        help_subcommand(arena, named);
    else if (front.wants_help)
        help_all(arena);
    else if (front.wants_version)
        puts("qodersbx " QODERSBX_VERSION);
    else if (named)
        return named->run(arena, arguments);
    else if (front.word && subcommand_find(*front.word))
        return refuse_ambiguous(*front.word);
    else
        return cmd_run.run(arena, arguments);
    return 0;
}

int main(int argc, char **argv)
{
    AUTO_ARENA struct arena arena = {0};
    event_listen(say_event, NULL);
    int status = argc && text_equal(path_name(*argv), GIT_REMOTE_NAME)
                     ? git_remote_run(&arena, argv + 1)
                     : dispatch(&arena, argv + (argc > 0));
    errno = 0;
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    struct error error;
    error_errno(&error, "cannot write to standard output");
    return say_error(&error);
}
