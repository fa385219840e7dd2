/* A command's output gives the same lines however it is cut into reads, and each is read within
 * bounds. */
#include "tests/fuzz/fuzz.h"

#include "base/buffer.h"
#include "run/withheld/output.h"

#include <stdlib.h>
#include <string.h>

const struct fuzz_seed fuzz_seeds[] = {
    FUZZ_SEED("cat: can't open '/a b': No such file or directory\nsh: 1: cargo: not found\r\n"),
    FUZZ_SEED(
        "\033[1;31merror\033[0m: \033]8;;x\033\\`.git/x`: Read-only file system\n\033[?1049h"),
    FUZZ_SEED("zsh: no such file or directory: /x\nNo such file or directory @ open - /x (E)\n"),
    FUZZ_SEED("bash: ./a: /b/bin/c: bad interpreter: No such file\nsh: 1: can't cd to /x\n"),
    FUZZ_SEED("connect ECONNREFUSED ::1:5432\nport 1 at 127.0.0.1: [Errno 111] Connection refused"),
    FUZZ_SEED("KeyError: 'A'\nenv: \u2018node\u2019: No such file\n\"/x\" does not exist\n"),
    {0},
};

static void on_line(void *lines, const char *line)
{
    AUTO_ARENA struct arena arena = {0};
    struct complaint complaint = complaint_read(&arena, line);
    buffer_format(lines, "%s\n", line);
    if (complaint.kind == COMPLAINT_NO_PROGRAM &&
        (!complaint.subjects.count || strchr(complaint.subjects.items[0], '/')))
        abort();
    EACH (subject, &complaint.subjects)
        if (!**subject || (!strstr(line, *subject) && !text_equal(*subject, "localhost")))
            abort();
}

static void read_lines(const uint8_t *bytes, size_t length, size_t step, struct buffer *lines)
{
    struct output output = {.on_line = on_line, .context = lines};
    for (size_t at = 0; at < length; at += step)
        output_add(&output, (const char *)bytes + at, SMALLER(step, length - at));
    output_end_line(&output);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    AUTO_BUFFER struct buffer whole = {0};
    AUTO_BUFFER struct buffer cut = {0};
    read_lines(bytes, length, length, &whole);
    read_lines(bytes, length, 1 + length % 7, &cut);
    if (!text_equal(buffer_text(&whole), buffer_text(&cut)))
        abort();
    return 0;
}
