#include "runtimes/image/recipe.h"

#include <string.h>

/* A shell command that prints the text, with a line of the recipe for each of its lines. */
static const char *printer_of(struct arena *arena, char escape, const char *text)
{
    AUTO_BUFFER struct buffer command = {0};
    buffer_add_text(&command, "printf '%s\\n'");
    char *rest = arena_copy(arena, text);
    for (const char *line; (line = strsep(&rest, "\n")) && (rest || *line);)
        buffer_format(&command, " %c\n%s", escape, text_quote(arena, line));
    return buffer_copy(arena, &command);
}

const char *heredoc_command(struct arena *arena, char escape, const struct dockerfile_step *step)
{
    const struct dockerfile_heredoc *first = step->heredocs.items;
    bool is_script = text_equal(step->rest, first->word);
    if (is_script && text_starts_with(first->body, "#!"))
        return arena_format(arena,
                            "script=$(mktemp) && %s >\"$script\" && chmod +x \"$script\" && "
                            "\"$script\" && rm \"$script\"",
                            printer_of(arena, escape, first->body));
    AUTO_BUFFER struct buffer command = {0};
    buffer_format(&command, "%s\n", step->rest);
    EACH (heredoc, &step->heredocs)
        buffer_format(&command, "%s%s\n", heredoc->body, heredoc->name);
    /* Through eval, so that SHELL holds. */
    return arena_format(arena, "eval \"$(%s)\"",
                        printer_of(arena, escape, is_script ? first->body : command.bytes));
}

const char *heredoc_sources(struct arena *arena, const struct dockerfile_scope *scope,
                            const struct dockerfile_step *step, struct recipe *recipe,
                            struct error *error)
{
    struct strings words = dockerfile_words(arena, '\\', step->rest);
    const struct dockerfile_heredoc *next = step->heredocs.items;
    EACH (word, &words) {
        if (!text_equal(*word, next->word))
            continue;
        const char *content =
            next->expands ? dockerfile_expand_body(arena, scope, next->body) : next->body;
        if (next->expands && scope->is_whole && strchr(content, DOCKERFILE_UNKNOWN)) {
            error_set(error,
                      "line %u: a here-document may hold only $NAME, ${NAME:-WORD} and "
                      "${NAME:+WORD}; to copy it as it is, write <<\"%s\"",
                      step->line, next->name);
            return NULL;
        }
        /* A copy into a folder gets this name. */
        bool is_plain = next->name[strspn(next->name, ".")] &&
                        !next->name[text_name_length(next->name, "._-+@")];
        *word = arena_format(arena, RECIPE_HEREDOCS "/%zu/%s", recipe->files.count,
                             is_plain ? next->name : "file");
        PUSH(arena, &recipe->files, (struct recipe_file){*word, content});
        next++;
    }
    return strings_join(arena, &words, " ");
}
