/* PowerShell's commands, assignments, pipelines and chains. */
#include "policy/checker/windows/ps_scan.h"

#include <ctype.h>
#include <string.h>

static struct part *parse_item(struct ps_scan *scan)
{
    const char *at = scan->at;
    if (ps_scan_sees(scan, "({") || (*at == '@' && at[1] && strchr("({'\"", at[1])))
        return ps_syntax_operand(scan);
    bool expands = *at == '$' && (ps_scan_name_length(at + 1) || at[1] == '(' || at[1] == '{');
    return ps_string_bare(scan,
                          expands || ps_scan_sees(scan, "'\"") ? ps_syntax_operand(scan) : NULL);
}

static struct part *parse_value(struct ps_scan *scan)
{
    struct part *first = parse_item(scan);
    struct part **tail = &first->next;
    for (ps_scan_blanks(scan); ps_scan_take(scan, ","); ps_scan_blanks(scan)) {
        ps_scan_lines(scan);
        TREE_APPEND(tail, parse_item(scan));
    }
    return first->next ? ps_scan_own(scan, PS_ARRAY, NULL, first) : first;
}

static struct part *parse_argument(struct ps_scan *scan)
{
    const char *at = scan->at;
    size_t name = *at == '-' || *at == '@' ? ps_scan_name_length(at + 1) : 0;
    if (name && *at == '-' && at[name + 1] == ':') {
        scan->at += name + 2;
        return tree_part(scan->arena, PART_TEXT, arena_copy_bytes(scan->arena, at, name + 2),
                         false);
    }
    if (name && *at == '@' && strchr(" \t\n;|)}", at[name + 1])) {
        scan->at += name + 1;
        const char *variable = arena_copy_bytes(scan->arena, at + 1, name);
        return ps_scan_own(scan, PS_SPLAT, NULL,
                           tree_part(scan->arena, PART_VARIABLE, variable, false));
    }
    struct part *value = parse_value(scan);
    bool as_written = value->kind == PART_TEXT && !value->quoted;
    return as_written ? value : ps_scan_own(scan, PS_ARGUMENT, NULL, value);
}

static struct redirect *parse_redirect(struct ps_scan *scan)
{
    const char *at = scan->at;
    bool numbered = (isdigit((unsigned char)*at) || *at == '*') && at[1] == '>';
    if (at[numbered] != '>')
        return NULL;
    struct redirect *redirect = arena_alloc(scan->arena, sizeof *redirect);
    redirect->fd = numbered && *at != '*' ? *at - '0' : 1;
    scan->at += numbered + 1;
    redirect->kind = ps_scan_take(scan, "&")   ? REDIRECT_DUPLICATE
                     : ps_scan_take(scan, ">") ? REDIRECT_APPEND
                                               : REDIRECT_WRITE;
    ps_scan_blanks(scan);
    redirect->target = ps_scan_word(scan, ps_scan_own(scan, PS_PATH, NULL, parse_item(scan)));
    return redirect;
}

/* After "--%", the rest of the line goes to the program as it stands. */
static struct part *parse_verbatim(struct ps_scan *scan)
{
    size_t length = 0;
    for (bool quoted = false; scan->at[length] && scan->at[length] != '\n'; length++) {
        quoted ^= scan->at[length] == '"';
        if (!quoted && scan->at[length] == '|')
            break;
    }
    const char *text = arena_copy_bytes(scan->arena, scan->at, length);
    scan->at += length;
    return ps_scan_own(scan, PS_VERBATIM, text, NULL);
}

static void parse_arguments(struct ps_scan *scan, struct node *node)
{
    struct word **words = &node->words->next;
    struct redirect **redirects = &node->redirects;
    for (ps_scan_blanks(scan); *scan->at && !ps_scan_sees(scan, "\n;|&)}"); ps_scan_blanks(scan)) {
        struct redirect *redirect = parse_redirect(scan);
        if (redirect)
            TREE_APPEND(redirects, redirect);
        else if (*scan->at == '<')
            ps_scan_fail(scan, "PowerShell has no < operator");
        else if (ps_scan_keyword(scan, "--%"))
            TREE_APPEND(words, ps_scan_word(scan, parse_verbatim(scan)));
        else
            TREE_APPEND(words, ps_scan_word(scan, parse_argument(scan)));
    }
}

static struct node *parse_command(struct ps_scan *scan)
{
    bool dotted = *scan->at == '.' && scan->at[1] && strchr(" \t{($'\"", scan->at[1]);
    bool invoked = dotted || *scan->at == '&';
    scan->at += invoked;
    ps_scan_blanks(scan);
    struct part *name = invoked ? parse_item(scan) : ps_string_bare(scan, NULL);
    struct node *node = invoked && name->kind != PART_TEXT
                            ? tree_own(scan->arena, PS_INVOKE, NULL)
                            : tree_node(scan->arena, NODE_COMMAND, NULL);
    node->words = ps_scan_word(scan, name);
    parse_arguments(scan, node);
    return node;
}

static const char *take_assignment(struct ps_scan *scan)
{
    static const char *const operators[] = {"=", "+=", "-=", "*=", "/=", "%=", "?\?="};
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (ps_scan_take(scan, operators[i]))
            return operators[i];
    return NULL;
}

static struct node *parse_element(struct ps_scan *scan)
{
    if (!ps_syntax_sees_expression(scan))
        return parse_command(scan);
    struct node *node = tree_own(scan->arena, PS_EXPRESSION, NULL);
    node->words = ps_scan_word(scan, ps_syntax_expression(scan, true));
    if ((node->name = take_assignment(scan))) {
        node->operation = PS_ASSIGN;
        ps_scan_lines(scan);
        ps_scan_enter(scan);
        node->children = ps_parse_statement(scan);
        ps_scan_leave(scan);
        return node;
    }
    struct redirect **redirects = &node->redirects;
    for (struct redirect *redirect; (redirect = parse_redirect(scan)); ps_scan_blanks(scan))
        TREE_APPEND(redirects, redirect);
    return node;
}

/* The bar may also start the next line. */
static bool take_pipe(struct ps_scan *scan)
{
    const char *bar = scan->at;
    if (*bar == '\n')
        bar += 1 + strspn(bar + 1, " \t");
    if (bar[0] != '|' || bar[1] == '|')
        return false;
    scan->at = bar + 1;
    ps_scan_lines(scan);
    return true;
}

static struct node *parse_pipeline(struct ps_scan *scan)
{
    struct node *first = parse_element(scan);
    for (struct node **tail = &first->next; take_pipe(scan);)
        TREE_APPEND(tail, parse_element(scan));
    return first->next ? tree_node(scan->arena, NODE_PIPELINE, first) : first;
}

struct node *ps_pipeline_chain(struct ps_scan *scan)
{
    struct node *first = parse_pipeline(scan);
    for (struct node **tail = &first->next; ps_scan_take(scan, "&&") || ps_scan_take(scan, "||");) {
        enum joint joint = scan->at[-1] == '&' ? JOINT_AND : JOINT_OR;
        ps_scan_lines(scan);
        struct node *next = parse_pipeline(scan);
        next->joint = joint;
        TREE_APPEND(tail, next);
    }
    struct node *chain = first->next ? tree_node(scan->arena, NODE_CHAIN, first) : first;
    if (ps_scan_take(scan, "&"))
        return tree_node(scan->arena, NODE_SUBSHELL, chain);
    if (*scan->at && !ps_scan_sees(scan, "\n;)}"))
        ps_scan_fail(scan, "a word follows an expression");
    return chain;
}
