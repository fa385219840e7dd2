/* PowerShell's statements. */
#include "policy/checker/windows/ps_scan.h"

#include <string.h>
#include <strings.h>

static struct node *make(struct ps_scan *scan, enum node_kind kind, struct node *children)
{
    return tree_node(scan->arena, kind, children);
}

static struct node *pair(struct ps_scan *scan, enum node_kind kind, struct node *first,
                         struct node *second)
{
    first->next = second;
    return make(scan, kind, first);
}

static struct node *parse_body(struct ps_scan *scan)
{
    ps_scan_expect(scan, '{');
    return ps_parse_statements(scan, '}');
}

static struct node *parse_condition(struct ps_scan *scan)
{
    ps_scan_expect(scan, '(');
    return tree_own(scan->arena, PS_CONDITION, ps_parse_statements(scan, ')'));
}

/* What goes on a statement may stand on a later line. */
static bool take_sequel(struct ps_scan *scan, const char *keyword)
{
    struct ps_scan ahead = *scan;
    ps_scan_lines(&ahead);
    bool found = ps_scan_keyword(&ahead, keyword);
    if (found)
        *scan = ahead;
    return found;
}

static struct node *parse_if(struct ps_scan *scan)
{
    struct node *node = make(scan, NODE_IF, NULL);
    struct node **tail = &node->children;
    do {
        TREE_APPEND(tail, parse_condition(scan));
        TREE_APPEND(tail, parse_body(scan));
    } while (take_sequel(scan, "elseif"));
    if (take_sequel(scan, "else"))
        TREE_APPEND(tail, parse_body(scan));
    return node;
}

static struct node *parse_while(struct ps_scan *scan)
{
    struct node *condition = parse_condition(scan);
    return pair(scan, NODE_LOOP, condition, parse_body(scan));
}

static struct node *parse_do(struct ps_scan *scan)
{
    struct node *body = parse_body(scan);
    if (!take_sequel(scan, "while") && !take_sequel(scan, "until"))
        ps_scan_fail(scan, "a do has no while or until");
    return pair(scan, NODE_LOOP, body, parse_condition(scan));
}

/* For what runs now, later or never. */
static struct node *perhaps(struct ps_scan *scan, struct node *node)
{
    return make(scan, NODE_LOOP, node);
}

static void pass_flags(struct ps_scan *scan)
{
    for (ps_scan_lines(scan); ps_scan_take(scan, "-"); ps_scan_lines(scan))
        scan->at += ps_scan_name_length(scan->at);
}

static struct node *make_for(struct ps_scan *scan, const char *variable, struct part *items,
                             struct node *body)
{
    struct node *node = make(scan, NODE_FOR, body);
    node->name = arena_format(scan->arena, "$%s", variable);
    node->words = ps_scan_word(scan, ps_scan_own(scan, PS_ITEMS, NULL, items));
    return node;
}

static struct part *parse_group_rest(struct ps_scan *scan)
{
    struct part *group = tree_part(scan->arena, PART_COMMAND, NULL, false);
    group->body = ps_parse_statements(scan, ')');
    return group;
}

static const char *parse_variable_name(struct ps_scan *scan)
{
    ps_scan_lines(scan);
    struct part *variable = *scan->at == '$' ? ps_string_dollar(scan) : NULL;
    if (variable && variable->kind == PART_VARIABLE)
        return variable->text;
    ps_scan_fail(scan, "a variable is missing");
    return "";
}

static struct node *parse_foreach(struct ps_scan *scan)
{
    pass_flags(scan);
    ps_scan_expect(scan, '(');
    const char *variable = parse_variable_name(scan);
    if (!take_sequel(scan, "in"))
        ps_scan_fail(scan, "a foreach has no in");
    struct part *items = parse_group_rest(scan);
    return make_for(scan, variable, items, parse_body(scan));
}

static struct node *parse_pattern(struct ps_scan *scan)
{
    if (*scan->at == '{')
        return parse_body(scan);
    struct node *pattern = tree_own(scan->arena, PS_EXPRESSION, NULL);
    pattern->words =
        ps_scan_word(scan, *scan->at == '(' ? ps_syntax_operand(scan) : ps_string_bare(scan, NULL));
    return pattern;
}

static struct node *parse_switch(struct ps_scan *scan)
{
    pass_flags(scan);
    struct part *subject =
        ps_scan_take(scan, "(") ? parse_group_rest(scan) : ps_string_bare(scan, NULL);
    struct node *clauses = NULL;
    struct node **tail = &clauses;
    ps_scan_expect(scan, '{');
    for (ps_scan_lines(scan); *scan->at && *scan->at != '}'; ps_scan_lines(scan)) {
        if (ps_scan_take(scan, ";"))
            continue;
        struct node *condition = tree_own(scan->arena, PS_CONDITION, parse_pattern(scan));
        TREE_APPEND(tail, pair(scan, NODE_IF, condition, parse_body(scan)));
    }
    ps_scan_expect(scan, '}');
    return make_for(scan, "_", subject, make(scan, NODE_LIST, clauses));
}

/* Types and attributes. One that holds code would run it. */
static void pass_attributes(struct ps_scan *scan)
{
    for (ps_scan_lines(scan); *scan->at == '['; ps_scan_lines(scan)) {
        const char *type = ps_scan_type(scan);
        if (strchr(type, '{') || strstr(type, "$(") || text_starts_with(type, "io.stream"))
            ps_scan_fail(scan, "a parameter's attribute runs code");
        ps_scan_lines(scan);
        ps_scan_take(scan, ",");
    }
}

static struct node *parse_parameters(struct ps_scan *scan)
{
    struct node *node = tree_own(scan->arena, PS_PARAMETERS, NULL);
    struct assignment **tail = &node->assignments;
    ps_scan_expect(scan, '(');
    for (ps_scan_lines(scan); *scan->at && *scan->at != ')';) {
        struct assignment *parameter = arena_alloc(scan->arena, sizeof *parameter);
        pass_attributes(scan);
        parameter->name = parse_variable_name(scan);
        ps_scan_lines(scan);
        if (ps_scan_take(scan, "="))
            parameter->value = ps_scan_word(scan, ps_syntax_expression(scan, false));
        TREE_APPEND(tail, parameter);
        ps_scan_lines(scan);
        if (!ps_scan_take(scan, ","))
            break;
    }
    ps_scan_expect(scan, ')');
    return node;
}

static struct node *parse_process(struct ps_scan *scan)
{
    return tree_own(scan->arena, PS_PROCESS, parse_body(scan));
}

static struct node *parse_definition(struct ps_scan *scan,
                                     struct node *(*parse_code)(struct ps_scan *))
{
    ps_scan_lines(scan);
    size_t length = strcspn(scan->at, " \t\n({");
    const char *name = arena_copy_bytes(scan->arena, scan->at, length);
    scan->at += length;
    ps_scan_lines(scan);
    struct node *parameters = *scan->at == '(' ? parse_parameters(scan) : NULL;
    struct node *body = parse_code(scan);
    if (parameters)
        body = pair(scan, NODE_LIST, parameters, body);
    struct node *node = make(scan, NODE_FUNCTION, tree_own(scan->arena, PS_SCOPE, body));
    node->name = strchr(name, ':') ? strrchr(name, ':') + 1 : name;
    return node;
}

static struct node *parse_function(struct ps_scan *scan)
{
    return parse_definition(scan, parse_body);
}

static struct node *parse_filter(struct ps_scan *scan)
{
    return parse_definition(scan, parse_process);
}

static struct node *parse_trap(struct ps_scan *scan)
{
    pass_attributes(scan);
    return perhaps(scan, parse_body(scan));
}

static struct node *parse_try(struct ps_scan *scan)
{
    /* Any of its statements may be the last one that runs. */
    struct node *node = make(scan, NODE_LIST, tree_own(scan->arena, PS_SCOPE, parse_body(scan)));
    struct node **tail = &node->children->next;
    while (take_sequel(scan, "catch"))
        TREE_APPEND(tail, parse_trap(scan));
    if (take_sequel(scan, "finally"))
        TREE_APPEND(tail, parse_body(scan));
    return node;
}

static struct node *parse_jump(struct ps_scan *scan)
{
    ps_scan_blanks(scan);
    bool alone = !*scan->at || ps_scan_sees(scan, "\n;)}");
    return pair(scan, NODE_LIST, alone ? make(scan, NODE_LIST, NULL) : ps_pipeline_chain(scan),
                tree_own(scan->arena, PS_JUMP, NULL));
}

static struct node *parse_break(struct ps_scan *scan)
{
    ps_scan_blanks(scan);
    scan->at += ps_scan_name_length(scan->at);
    return tree_own(scan->arena, PS_JUMP, NULL);
}

static struct node *parse_using(struct ps_scan *scan)
{
    ps_scan_blanks(scan);
    bool loads = !ps_scan_keyword(scan, "namespace");
    scan->at += strcspn(scan->at, "\n;");
    return loads ? tree_own(scan->arena, PS_OPAQUE, NULL) : make(scan, NODE_LIST, NULL);
}

/* A type's members are passed over; calling one is unknown anyway. */
static struct node *parse_class(struct ps_scan *scan)
{
    scan->at += strcspn(scan->at, "{");
    ps_scan_expect(scan, '{');
    for (size_t open = 1; open && !scan->problem;) {
        ps_scan_lines(scan);
        if (!*scan->at) {
            ps_scan_expect(scan, '}');
        } else if (ps_string_sees_quote(scan)) {
            ps_string_quoted(scan);
        } else {
            open = open + (*scan->at == '{') - (*scan->at == '}');
            scan->at++;
        }
    }
    return tree_own(scan->arena, PS_OPAQUE, NULL);
}

static const struct {
    const char *keyword;
    struct node *(*parse)(struct ps_scan *scan);
    const char *before; /* it is a command's name unless one of these follows; or NULL */
} keywords[] = {
    {"if", parse_if, NULL},
    {"foreach", parse_foreach, "("},
    {"for", parse_while, NULL},
    {"while", parse_while, NULL},
    {"do", parse_do, NULL},
    {"switch", parse_switch, NULL},
    {"function", parse_function, NULL},
    {"filter", parse_filter, NULL},
    {"param", parse_parameters, "("},
    {"begin", parse_body, "{"},
    {"process", parse_process, "{"},
    {"end", parse_body, "{"},
    {"clean", parse_body, "{"},
    {"try", parse_try, NULL},
    {"trap", parse_trap, NULL},
    {"return", parse_jump, NULL},
    {"throw", parse_jump, NULL},
    {"exit", parse_jump, NULL},
    {"break", parse_break, NULL},
    {"continue", parse_break, NULL},
    {"using", parse_using, NULL},
    {"class", parse_class, NULL},
    {"enum", parse_class, NULL},
};

struct node *ps_parse_statement(struct ps_scan *scan)
{
    if (*scan->at == ':' && ps_scan_name_length(scan->at + 1)) {
        scan->at += 1 + ps_scan_name_length(scan->at + 1);
        ps_scan_lines(scan);
    }
    if (strncasecmp(scan->at, "[CmdletBinding(", strlen("[CmdletBinding(")) == 0)
        pass_attributes(scan);
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        struct ps_scan ahead = *scan;
        if ((*scan->at | ' ') != *keywords[i].keyword ||
            !ps_scan_keyword(&ahead, keywords[i].keyword))
            continue;
        const char *after = ahead.at;
        ps_scan_lines(&ahead);
        if (keywords[i].before && !ps_scan_sees(&ahead, keywords[i].before))
            break;
        scan->at = after;
        return keywords[i].parse(scan);
    }
    return ps_pipeline_chain(scan);
}

struct node *ps_parse_statements(struct ps_scan *scan, char closer)
{
    struct node *first = NULL;
    struct node **tail = &first;
    ps_scan_enter(scan);
    for (ps_scan_lines(scan); *scan->at && *scan->at != closer; ps_scan_lines(scan)) {
        if (ps_scan_sees(scan, ")}"))
            ps_scan_fail(scan, "a bracket closes nothing");
        else if (!ps_scan_take(scan, ";"))
            TREE_APPEND(tail, ps_parse_statement(scan));
    }
    ps_scan_leave(scan);
    if (closer)
        ps_scan_expect(scan, closer);
    return first && !first->next ? first : make(scan, NODE_LIST, first);
}

struct parse ps_parse(struct arena *arena, const char *text, unsigned depth)
{
    struct ps_scan scan = {.arena = arena, .at = ps_scan_normalise(arena, text), .depth = depth};
    if (strpbrk(text, PS_SIGNS))
        ps_scan_fail(&scan, "it holds a control character");
    struct node *tree = ps_parse_statements(&scan, '\0');
    /* PowerShell reads a whole script before it runs any of it. */
    return (struct parse){.tree = scan.problem ? NULL : tree, .problem = scan.problem};
}
