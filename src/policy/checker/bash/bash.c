#include "policy/checker/bash/bash.h"

#include "policy/checker/bash/parser.h"

static struct parse parse_bash(struct arena *arena, const char *text, unsigned depth)
{
    return grammar_parse(arena, text, depth, false);
}

static struct parse parse_zsh(struct arena *arena, const char *text, unsigned depth)
{
    return grammar_parse(arena, text, depth, true);
}

const struct dialect bash_dialect = {
    .parse = parse_bash,
    .expand = expand_word,
    .builtin = builtins_judge,
    .evaluate = condition_evaluate,
};

const struct dialect bash_zsh_dialect = {
    .parse = parse_zsh,
    .expand = expand_word,
    .builtin = builtins_judge,
    .evaluate = condition_evaluate,
};
