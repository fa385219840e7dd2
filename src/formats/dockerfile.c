#include "formats/dockerfile.h"

#include "formats/json.h"

#include <string.h>

#define BLANKS " \t"

struct dockerfile_reader {
    struct arena *arena;
    struct dockerfile *file;
    const char *next;
    unsigned line;
    struct buffer taken; /* the lines of the present instruction */
};

/* NULL at the end. */
static char *take_line(struct dockerfile_reader *reader)
{
    if (!*reader->next)
        return NULL;
    size_t length = strcspn(reader->next, "\n");
    char *line = arena_copy_bytes(reader->arena, reader->next, length);
    reader->next += length + (reader->next[length] == '\n');
    reader->line++;
    while (length && line[length - 1] == '\r')
        line[--length] = '\0';
    buffer_format(&reader->taken, "%s\n", line);
    return line;
}

static bool is_idle(const char *line)
{
    line += strspn(line, BLANKS);
    return !*line || *line == '#';
}

/* False if the comment is no directive. */
static bool take_directive(struct dockerfile_reader *reader, const char *comment)
{
    struct arena *arena = reader->arena;
    size_t length = strcspn(comment, "=");
    if (!comment[length])
        return false;
    const char *name =
        text_lower(arena, text_trim(arena, arena_copy_bytes(arena, comment, length)));
    const char *value = text_trim(arena, comment + length + 1);
    if (text_equal(name, "syntax"))
        reader->file->syntax = arena_copy_bytes(arena, value, strcspn(value, BLANKS));
    else if (text_equal(name, "escape"))
        reader->file->escape = *value == '`' ? '`' : '\\';
    else
        return text_equal(name, "check");
    return true;
}

static const char *join_lines(struct dockerfile_reader *reader, const char *line)
{
    AUTO_BUFFER struct buffer joined = {0};
    while (line) {
        size_t length = strlen(line);
        while (length && strchr(BLANKS, line[length - 1]))
            length--;
        bool goes_on = length && line[length - 1] == reader->file->escape;
        buffer_add(&joined, line, length - goes_on);
        if (!goes_on)
            break;
        while ((line = take_line(reader)) && is_idle(line))
            continue;
    }
    return text_trim(reader->arena, buffer_text(&joined));
}

static size_t word_length(const char *text, char escape)
{
    size_t length = 0;
    for (char quote = 0; text[length] && (quote || !strchr(BLANKS, text[length])); length++) {
        char byte = text[length];
        if (byte == escape && quote != '\'' && text[length + 1])
            length++;
        else if (byte == quote)
            quote = 0;
        else if (!quote && (byte == '"' || byte == '\''))
            quote = byte;
    }
    return length;
}

static const char *take_word(struct arena *arena, const char **text, char escape)
{
    size_t length = word_length(*text, escape);
    const char *word = arena_copy_bytes(arena, *text, length);
    *text += length + strspn(*text + length, BLANKS);
    return word;
}

static const struct json *json_list(struct arena *arena, const char *text)
{
    struct error ignored;
    return *text == '[' ? json_parse(arena, text, strlen(text), &ignored) : NULL;
}

struct strings dockerfile_words(struct arena *arena, char escape, const char *text)
{
    struct strings words = {0};
    const struct json *list = json_list(arena, text);
    JSON_EACH (member, list)
        if (json_text(member))
            strings_add(arena, &words, member->text);
    while (!list && *text) {
        const char *word = take_word(arena, &text, escape);
        if (*text && (text_equal(word, "<<") || text_equal(word, "<<-")))
            word = arena_format(arena, "%s %s", word, take_word(arena, &text, escape));
        strings_add(arena, &words, word);
    }
    return words;
}

/* False if no line ends it. */
static bool take_body(struct dockerfile_reader *reader, bool strips_tabs,
                      struct dockerfile_heredoc *heredoc)
{
    AUTO_BUFFER struct buffer body = {0};
    for (const char *line; (line = take_line(reader));) {
        line += strips_tabs ? strspn(line, "\t") : 0;
        if (text_equal(line, heredoc->name)) {
            heredoc->body = buffer_copy(reader->arena, &body);
            return true;
        }
        buffer_format(&body, "%s\n", line);
    }
    return false;
}

/* "$((1 << 20))" holds none. */
static bool is_arithmetic(const char *name)
{
    return *name == ' ' && strchr("0123456789$(", name[1]);
}

static bool take_heredocs(struct dockerfile_reader *reader, struct dockerfile_step *step,
                          struct error *error)
{
    struct arena *arena = reader->arena;
    if (!strstr(" ADD COPY RUN ", arena_format(arena, " %s ", step->keyword)) ||
        json_list(arena, step->rest))
        return true;
    struct strings words = dockerfile_words(arena, '\\', step->rest);
    EACH (word, &words) {
        const char *name = text_after(*word + strspn(*word, "0123456789"), "<<");
        if (!name || strchr(name, '<') || is_arithmetic(name) || strstr(name, "))"))
            continue;
        bool strips_tabs = *name == '-';
        name = text_trim(arena, name + strips_tabs);
        struct dockerfile_heredoc heredoc = {
            .word = *word,
            .name = dockerfile_expand(arena, &(struct dockerfile_scope){.escape = '\\'}, name),
            .expands = !strpbrk(name, "\"'\\")};
        if (!take_body(reader, strips_tabs, &heredoc))
            return error_set(error, "line %u: no line ends the here-document %.80s", step->line,
                             *word);
        PUSH(arena, &step->heredocs, heredoc);
    }
    return true;
}

static bool take_step(struct dockerfile_reader *reader, const char *line, struct error *error)
{
    struct arena *arena = reader->arena;
    struct dockerfile *file = reader->file;
    struct dockerfile_step step = {.line = reader->line};
    if (file->steps.count == DOCKERFILE_MAX_STEPS)
        return error_set(error, "line %u: there are more than %d instructions", step.line,
                         DOCKERFILE_MAX_STEPS);
    step.rest = join_lines(reader, line);
    step.keyword = text_upper(arena, take_word(arena, &step.rest, file->escape));
    while (text_starts_with(step.rest, "--"))
        strings_add(arena, &step.flags, take_word(arena, &step.rest, file->escape));
    if (!take_heredocs(reader, &step, error))
        return false;
    step.text = buffer_copy(arena, &reader->taken);
    PUSH(arena, &file->steps, step);
    return true;
}

bool dockerfile_parse(struct arena *arena, const char *text, struct dockerfile *file,
                      struct error *error)
{
    *file = (struct dockerfile){.escape = '\\'};
    struct dockerfile_reader reader = {
        .arena = arena, .file = file, .next = text_after(text, "\xef\xbb\xbf") ?: text};
    bool good = true;
    bool is_at_top = true;
    for (const char *line; good && (line = take_line(&reader)); buffer_truncate(&reader.taken, 0)) {
        const char *comment = text_after(line + strspn(line, BLANKS), "#");
        const char *context =
            comment ? text_after(text_trim(arena, comment), DOCKERFILE_CONTEXT) : NULL;
        is_at_top = is_at_top && comment && take_directive(&reader, comment);
        if (context)
            file->context = context;
        good = is_idle(line) || take_step(&reader, line, error);
    }
    buffer_free(&reader.taken);
    return good;
}

const char *dockerfile_directives(struct arena *arena, const struct dockerfile *file)
{
    const char *escape = file->escape == '`' ? "# escape=`\n" : "";
    return file->syntax ? arena_format(arena, "# syntax=%s\n%s", file->syntax, escape) : escape;
}

const char *dockerfile_line(struct arena *arena, const struct dockerfile_step *step)
{
    struct strings words = {0};
    strings_add(arena, &words, step->keyword);
    strings_add_all(arena, &words, &step->flags);
    strings_add(arena, &words, step->rest);
    return arena_format(arena, "%s\n", strings_join(arena, &words, " "));
}
