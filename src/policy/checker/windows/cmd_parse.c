#include "policy/checker/windows/cmd_parse.h"

#include "base/buffer.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Built-in commands whose name may run straight into an argument: "cd..", "echo.", "rd/s". */
static const char *const run_on_names[] = {"echo", "cd",    "chdir", "dir",   "del",  "erase",
                                           "rd",   "rmdir", "md",    "mkdir", "type", "call"};

struct cmd_parse_reader {
    struct arena *arena;
    const char *at; /* on an empty text after a problem */
    unsigned depth;
    unsigned open_groups; /* outside any, ")" is an ordinary character */
    const char *problem;
};

static struct node *parse_sequence(struct cmd_parse_reader *reader);

static void fail(struct cmd_parse_reader *reader, const char *problem)
{
    if (!reader->problem)
        reader->problem = problem;
    reader->at = "";
}

static bool take(struct cmd_parse_reader *reader, const char *text)
{
    const char *rest = text_after(reader->at, text);
    reader->at = rest ? rest : reader->at;
    return rest != NULL;
}

static void pass(struct cmd_parse_reader *reader, const char *characters)
{
    do
        reader->at += strspn(reader->at, characters);
    while (take(reader, "^\n") || take(reader, "^\r\n"));
}

static void pass_blanks(struct cmd_parse_reader *reader)
{
    pass(reader, " \t\r");
}

static bool take_keyword(struct cmd_parse_reader *reader, const char *keyword)
{
    size_t length = strlen(keyword);
    pass_blanks(reader);
    if (strncasecmp(reader->at, keyword, length) != 0 || !strchr(" \t\r\n(,;=", reader->at[length]))
        return false;
    reader->at += length;
    return true;
}

static bool at_command_end(const struct cmd_parse_reader *reader)
{
    return strchr("\n&|", *reader->at) || (*reader->at == ')' && reader->open_groups);
}

/* Up to one of `ends` outside quotes, with carets taken out. A quote ends with its line. */
static const char *read_text(struct cmd_parse_reader *reader, const char *ends)
{
    AUTO_BUFFER struct buffer text = {0};
    for (bool quoted = false; *reader->at;) {
        char character = *reader->at;
        if (quoted ? character == '\n'
                   : strchr(ends, character) || (character == ')' && reader->open_groups))
            break;
        reader->at++;
        if (character == '"') {
            quoted = !quoted;
        } else if (character == '^' && !quoted) {
            (void)(take(reader, "\n") || take(reader, "\r\n"));
            if (!(character = *reader->at))
                break;
            reader->at++;
        }
        if (character != '\r')
            buffer_add_char(&text, character);
    }
    return buffer_copy(reader->arena, &text);
}

static struct word *make_word(struct cmd_parse_reader *reader, const char *text, bool keeps_quotes)
{
    struct word *word = tree_literal(reader->arena, text);
    word->parts->quoted = keeps_quotes;
    return word;
}

static struct redirect *parse_redirect(struct cmd_parse_reader *reader)
{
    bool numbered = isdigit((unsigned char)*reader->at);
    char arrow = reader->at[numbered];
    if (arrow != '<' && arrow != '>')
        return NULL;
    struct redirect *redirect = arena_alloc(reader->arena, sizeof *redirect);
    redirect->fd = numbered ? *reader->at - '0' : arrow == '>';
    reader->at += numbered + 1;
    redirect->kind = arrow == '<'        ? REDIRECT_READ
                     : take(reader, ">") ? REDIRECT_APPEND
                                         : REDIRECT_WRITE;
    if (take(reader, "&"))
        redirect->kind = REDIRECT_DUPLICATE;
    pass(reader, " \t\r,;=");
    const char *target = read_text(reader, " \t\n&|<>,;=");
    if (!*target)
        fail(reader, "a redirection has no target");
    redirect->target = make_word(reader, target, false);
    return redirect;
}

static struct redirect **parse_redirects(struct cmd_parse_reader *reader, struct redirect **tail)
{
    pass_blanks(reader);
    for (struct redirect *redirect; (redirect = parse_redirect(reader)); pass_blanks(reader))
        TREE_APPEND(tail, redirect);
    return tail;
}

static size_t name_length(const char *token)
{
    for (size_t i = 0; i < COUNT_OF(run_on_names); i++) {
        size_t length = strlen(run_on_names[i]);
        if (strncasecmp(token, run_on_names[i], length) != 0 || !token[length])
            continue;
        /* With a name after the dot, a file of that name would run: "echo.bat". */
        if (token[length] == '.' ? !isalpha((unsigned char)token[length + 1])
                                 : strchr("\\(:[]+\"", token[length]) != NULL)
            return length;
    }
    /* A switch may follow any name; but a relative path may be written with slashes too. */
    size_t length = strcspn(token, "/\\\".:%");
    return length && token[length] == '/' && strcspn(token + length + 1, "/\"") <= 1
               ? length
               : strlen(token);
}

static void parse_words(struct cmd_parse_reader *reader, struct node *node,
                        struct redirect **redirects)
{
    struct word **words = &node->words;
    const char *token = read_text(reader, " \t\n&|<>,;=");
    size_t length = name_length(token);
    TREE_APPEND(words, make_word(reader, arena_copy_bytes(reader->arena, token, length), false));
    if (token[length])
        TREE_APPEND(words, make_word(reader, token + length, true));
    for (redirects = parse_redirects(reader, redirects); !at_command_end(reader);
         redirects = parse_redirects(reader, redirects))
        TREE_APPEND(words, make_word(reader, read_text(reader, " \t\n&|<>"), true));
}

static struct word *parse_operand(struct cmd_parse_reader *reader)
{
    pass_blanks(reader);
    const char *text = read_text(reader, " \t\n&|<>=");
    if (!*text)
        fail(reader, "an if has no condition");
    return make_word(reader, text, true);
}

static struct node *parse_condition(struct cmd_parse_reader *reader)
{
    struct node *condition = tree_own(reader->arena, CMD_CONDITION, NULL);
    take_keyword(reader, "/i");
    condition->negated = take_keyword(reader, "not");
    if (take_keyword(reader, "defined")) {
        condition->words = parse_operand(reader);
    } else if (take_keyword(reader, "exist") || take_keyword(reader, "errorlevel") ||
               take_keyword(reader, "cmdextversion")) {
        parse_operand(reader);
    } else {
        struct word *left = parse_operand(reader);
        pass_blanks(reader);
        if (take(reader, "=="))
            condition->words = left;
        else
            parse_operand(reader);
        left->next = parse_operand(reader);
    }
    return condition;
}

static struct node *parse_body(struct cmd_parse_reader *reader)
{
    pass_blanks(reader);
    if (at_command_end(reader))
        fail(reader, "a command is missing");
    return parse_sequence(reader);
}

static struct node *parse_if(struct cmd_parse_reader *reader)
{
    struct node *condition = parse_condition(reader);
    condition->next = parse_body(reader);
    if (take_keyword(reader, "else"))
        condition->next->next = parse_body(reader);
    return tree_node(reader->arena, NODE_IF, condition);
}

static const char *parse_set(struct cmd_parse_reader *reader)
{
    AUTO_BUFFER struct buffer set = {0};
    pass_blanks(reader);
    if (!take(reader, "("))
        fail(reader, "a for has no set");
    reader->open_groups++;
    do
        buffer_format(&set, "%s ", read_text(reader, "\n"));
    while (take(reader, "\n"));
    reader->open_groups--;
    if (!take(reader, ")") || !take_keyword(reader, "do"))
        fail(reader, "a for has no do");
    return text_trim(reader->arena, buffer_text(&set));
}

static struct node *parse_for(struct cmd_parse_reader *reader)
{
    struct node *node = tree_own(reader->arena, CMD_FOR, NULL);
    AUTO_BUFFER struct buffer switches = {0};
    const char *options = "";
    for (pass_blanks(reader); !at_command_end(reader); pass_blanks(reader)) {
        const char *token = read_text(reader, " \t\n&|");
        const char *letter = token + strspn(token, "%");
        if (letter != token && strlen(letter) == 1 && take_keyword(reader, "in")) {
            node->name = letter - 1;
            break;
        }
        if (*token == '/' && strlen(token) == 2)
            buffer_add_char(&switches, (char)tolower((unsigned char)token[1]));
        else
            options = token;
    }
    if (!node->name)
        fail(reader, "a for has no variable");
    node->words = make_word(reader, buffer_copy(reader->arena, &switches), true);
    node->words->next = make_word(reader, options, false);
    node->words->next->next = make_word(reader, parse_set(reader), true);
    node->children = parse_body(reader);
    return node;
}

static struct node *parse_group(struct cmd_parse_reader *reader)
{
    struct node *group = tree_node(reader->arena, NODE_LIST, NULL);
    struct node **tail = &group->children;
    reader->open_groups++;
    for (pass(reader, " \t\r\n"); *reader->at && *reader->at != ')'; pass(reader, " \t\r\n"))
        TREE_APPEND(tail, parse_body(reader));
    reader->open_groups--;
    if (!take(reader, ")"))
        fail(reader, "a ) is missing");
    return group;
}

static struct node *parse_command(struct cmd_parse_reader *reader)
{
    struct redirect *redirects = NULL;
    pass(reader, " \t\r@,;=");
    struct redirect **tail = parse_redirects(reader, &redirects);
    struct node *node;
    if (*reader->at == ':' || take_keyword(reader, "rem")) {
        reader->at += strcspn(reader->at, "\n");
        node = tree_node(reader->arena, NODE_LIST, NULL);
    } else if (take(reader, "(")) {
        node = parse_group(reader);
        parse_redirects(reader, tail);
    } else if (take_keyword(reader, "if")) {
        node = parse_if(reader);
    } else if (take_keyword(reader, "for")) {
        node = parse_for(reader);
    } else if (at_command_end(reader)) {
        if (!redirects)
            fail(reader, "a command is missing");
        node = tree_node(reader->arena, NODE_LIST, NULL);
    } else {
        node = tree_node(reader->arena, NODE_COMMAND, NULL);
        parse_words(reader, node, tail);
    }
    node->redirects = redirects;
    return node;
}

static struct node *join(struct cmd_parse_reader *reader, enum node_kind kind, struct node *first)
{
    return first->next ? tree_node(reader->arena, kind, first) : first;
}

static struct node *parse_pipeline(struct cmd_parse_reader *reader)
{
    struct node *first = parse_command(reader);
    for (struct node **tail = &first->next;
         !text_starts_with(reader->at, "||") && take(reader, "|");)
        TREE_APPEND(tail, parse_command(reader));
    /* Each side of a pipe runs in a CMD of its own. */
    return first->next ? tree_node(reader->arena, NODE_SUBSHELL, join(reader, NODE_PIPELINE, first))
                       : first;
}

static struct node *parse_chain(struct cmd_parse_reader *reader)
{
    struct node *first = parse_pipeline(reader);
    for (struct node **tail = &first->next; take(reader, "&&") || take(reader, "||");) {
        enum joint joint = reader->at[-1] == '&' ? JOINT_AND : JOINT_OR;
        struct node *next = parse_pipeline(reader);
        next->joint = joint;
        TREE_APPEND(tail, next);
    }
    return join(reader, NODE_CHAIN, first);
}

static struct node *parse_sequence(struct cmd_parse_reader *reader)
{
    if (++reader->depth > TREE_MAX_DEPTH) {
        fail(reader, "it is nested more than 200 levels deep");
        return tree_node(reader->arena, NODE_LIST, NULL);
    }
    struct node *first = parse_chain(reader);
    for (struct node **tail = &first->next; take(reader, "&");) {
        pass_blanks(reader);
        if (!at_command_end(reader))
            TREE_APPEND(tail, parse_chain(reader));
    }
    reader->depth--;
    return join(reader, NODE_LIST, first);
}

static struct parse parse_lines(struct arena *arena, const char *text, unsigned depth,
                                bool expanded)
{
    struct cmd_parse_reader reader = {.arena = arena, .at = text, .depth = depth};
    struct node *lines = tree_node(arena, NODE_LIST, NULL);
    struct node **tail = &lines->children;
    for (pass(&reader, " \t\r\n@,;="); *reader.at; pass(&reader, " \t\r\n@,;=")) {
        const char *start = reader.at;
        struct node *line = parse_sequence(&reader);
        if (*reader.at && *reader.at != '\n')
            fail(&reader, "a word follows a )");
        if (reader.problem)
            break;
        size_t length = (size_t)(reader.at - start);
        if (!expanded && memchr(start, '%', length)) {
            line = tree_own(arena, CMD_LINE, line);
            line->name = arena_copy_bytes(arena, start, length);
        }
        TREE_APPEND(tail, line);
    }
    return (struct parse){.tree = lines, .problem = reader.problem};
}

struct parse cmd_parse(struct arena *arena, const char *text, unsigned depth)
{
    return parse_lines(arena, text, depth, false);
}

struct parse cmd_parse_expanded(struct arena *arena, const char *text, unsigned depth)
{
    return parse_lines(arena, text, depth, true);
}
