#include "front/cli/question.h"

#include "base/event.h"
#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <strings.h>

/* A byte at a time: what follows the answer is the command's input. */
static bool read_line(int terminal, struct buffer *line)
{
    for (;;) {
        char byte;
        ssize_t got = read(terminal, &byte, 1);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return false;
        if (byte == '\n' || byte == '\r')
            return true;
        buffer_add_char(line, byte);
    }
}

enum run_answer question_ask(const char *facts, const char *question)
{
    /* An agent that captures our lines still has a terminal, where nobody would see why we wait. */
    if (!isatty(STDERR_FILENO))
        return RUN_NOBODY_TO_ASK;
    AUTO_CLOSE int terminal = isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                   : open("/dev/tty", O_RDONLY | O_CLOEXEC);
    if (terminal < 0)
        return RUN_NOBODY_TO_ASK;
    AUTO_ARENA struct arena arena = {0};
    event_warning("%s", facts);
    const char *prompt = arena_format(&arena, "qodersbx: %s [y/N] ", question);
    file_write_all(STDERR_FILENO, prompt, strlen(prompt));
    AUTO_BUFFER struct buffer line = {0};
    if (!read_line(terminal, &line)) {
        file_write_all(STDERR_FILENO, "\n", 1);
        return RUN_NO;
    }
    const char *answer = text_trim(&arena, buffer_text(&line));
    return strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0 ? RUN_YES : RUN_NO;
}
