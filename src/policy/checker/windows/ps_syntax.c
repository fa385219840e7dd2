/* PowerShell's expressions. */
#include "policy/checker/value.h"
#include "policy/checker/windows/ps_scan.h"

#include <ctype.h>
#include <string.h>

/* From the loosest binding to the tightest. Operators whose results are all unknown to the checker
 * share a level, since their order changes nothing. */
enum level { LEVEL_COMPARISON, LEVEL_SUM, LEVEL_FORMAT, LEVEL_ARRAY };

static const char comparisons[] =
    "eq ne gt ge lt le like notlike match notmatch contains notcontains in notin replace split";
static const char other_named[] = "and or xor band bor bxor shl shr is isnot as join";

static struct part *parse_unary(struct ps_scan *scan, bool with_commas);

/* The name in "-name", in lower case; "" if there is none. */
static const char *dashed_name(const struct ps_scan *scan)
{
    size_t length = 0;
    while (*scan->at == '-' && length < 16 && isalpha((unsigned char)scan->at[length + 1]))
        length++;
    return length ? text_lower(scan->arena, arena_copy_bytes(scan->arena, scan->at + 1, length))
                  : "";
}

static const char *take_named_operator(struct ps_scan *scan, const char *name, enum level level)
{
    size_t length = strlen(name) + 1;
    if ((*name == 'c' || *name == 'i') && value_listed(name + 1, comparisons))
        name++;
    bool found = level == LEVEL_FORMAT
                     ? text_equal(name, "f")
                     : level == LEVEL_COMPARISON &&
                           (value_listed(name, comparisons) || value_listed(name, other_named));
    scan->at += found ? length : 0;
    return found ? name : NULL;
}

static const char *take_operator(struct ps_scan *scan, enum level level)
{
    ps_scan_blanks(scan);
    const char *name = dashed_name(scan);
    if (*name)
        return take_named_operator(scan, name, level);
    const char *at = scan->at;
    if (level == LEVEL_FORMAT)
        return ps_scan_take(scan, "..") ? ".." : NULL;
    if (level == LEVEL_COMPARISON) {
        /* Each of "??", "?" and ":" gives one of its two sides. */
        bool found =
            !text_starts_with(at, "?\?=") &&
            (ps_scan_take(scan, "??") || ps_scan_take(scan, "?") || ps_scan_take(scan, ":"));
        return found ? "?" : NULL;
    }
    if (!ps_scan_sees(scan, "+-*/%") || at[1] == '=' || (*at == '*' && at[1] == '>'))
        return NULL;
    scan->at++;
    return *at == '+' ? "+" : "*";
}

static struct part *fold(struct ps_scan *scan, struct part *first)
{
    return first->next ? ps_scan_own(scan, PS_FOLD, NULL, first) : first;
}

static struct part *parse_array(struct ps_scan *scan, bool with_commas)
{
    struct part *first = parse_unary(scan, with_commas);
    struct part **tail = &first->next;
    for (ps_scan_blanks(scan); with_commas && ps_scan_take(scan, ","); ps_scan_blanks(scan))
        TREE_APPEND(tail, parse_unary(scan, with_commas));
    return first->next ? ps_scan_own(scan, PS_ARRAY, NULL, first) : first;
}

static struct part *parse_level(struct ps_scan *scan, enum level level, bool with_commas)
{
    if (level == LEVEL_ARRAY)
        return parse_array(scan, with_commas);
    struct part *first = parse_level(scan, level + 1, with_commas);
    struct part **tail = &first->next;
    for (const char *name; (name = take_operator(scan, level));)
        TREE_APPEND(
            tail, ps_scan_own(scan, PS_OPERATOR, name, parse_level(scan, level + 1, with_commas)));
    return fold(scan, first);
}

struct part *ps_syntax_expression(struct ps_scan *scan, bool with_commas)
{
    return parse_level(scan, LEVEL_COMPARISON, with_commas);
}

static struct part *take_text(struct ps_scan *scan, size_t length)
{
    const char *text = arena_copy_bytes(scan->arena, scan->at, length);
    scan->at += length;
    return tree_part(scan->arena, PART_TEXT, text, false);
}

static struct part *parse_key(struct ps_scan *scan)
{
    size_t length = ps_scan_name_length(scan->at);
    while (length && scan->at[length] && strchr("-.", scan->at[length]))
        length += 1 + ps_scan_name_length(scan->at + length + 1);
    return length ? take_text(scan, length) : parse_unary(scan, false);
}

static struct part *parse_hash(struct ps_scan *scan)
{
    struct part *first = NULL;
    struct part **tail = &first;
    ps_scan_enter(scan);
    for (;;) {
        do
            ps_scan_lines(scan);
        while (ps_scan_take(scan, ";"));
        if (!*scan->at || *scan->at == '}')
            break;
        TREE_APPEND(tail, parse_key(scan));
        ps_scan_expect(scan, '=');
        ps_scan_lines(scan);
        struct part *value = tree_part(scan->arena, PART_COMMAND, NULL, false);
        value->body = ps_parse_statement(scan);
        TREE_APPEND(tail, value);
    }
    ps_scan_leave(scan);
    ps_scan_expect(scan, '}');
    return ps_scan_own(scan, PS_HASH, NULL, first);
}

/* Only the source is kept: a block is a value, which is parsed again where it runs. */
static struct part *parse_block(struct ps_scan *scan)
{
    const char *start = scan->at;
    ps_parse_statements(scan, '}');
    struct part *block = ps_scan_own(scan, PS_BLOCK, NULL, NULL);
    block->operand->source = start;
    block->operand->length = scan->problem ? 0 : (size_t)(scan->at - 1 - start);
    return block;
}

static struct part *parse_primary(struct ps_scan *scan)
{
    struct part *part = *scan->at == '$' ? ps_string_dollar(scan) : NULL;
    if (part)
        return part;
    if (ps_string_sees_quote(scan))
        return ps_string_quoted(scan);
    if (ps_scan_take(scan, "(") || ps_scan_take(scan, "@(")) {
        part = tree_part(scan->arena, PART_COMMAND, NULL, false);
        part->body = ps_parse_statements(scan, ')');
        return part;
    }
    if (ps_scan_take(scan, "@{"))
        return parse_hash(scan);
    if (ps_scan_take(scan, "{"))
        return parse_block(scan);
    size_t length = ps_scan_number_length(scan->at);
    if (!length)
        ps_scan_fail(scan, "a value is missing");
    return take_text(scan, length);
}

/* After the opening bracket. */
static struct part *parse_arguments(struct ps_scan *scan, char closer)
{
    struct part *first = NULL;
    struct part **tail = &first;
    ps_scan_enter(scan);
    ps_scan_lines(scan);
    while (*scan->at && *scan->at != closer) {
        TREE_APPEND(tail, ps_syntax_expression(scan, false));
        ps_scan_lines(scan);
        if (!ps_scan_take(scan, ","))
            break;
    }
    ps_scan_leave(scan);
    ps_scan_expect(scan, closer);
    return first;
}

static struct part *parse_member(struct ps_scan *scan, bool is_static)
{
    size_t length = ps_scan_name_length(scan->at);
    struct part *name = length ? take_text(scan, length) : parse_primary(scan);
    struct part *arguments = NULL;
    bool called = ps_scan_sees(scan, "({");
    if (ps_scan_take(scan, "("))
        arguments = parse_arguments(scan, ')');
    else if (ps_scan_take(scan, "{"))
        arguments = parse_block(scan);
    enum ps_part operation = is_static ? (called ? PS_STATIC_METHOD : PS_STATIC_PROPERTY)
                                       : (called ? PS_METHOD : PS_PROPERTY);
    struct part *step = ps_scan_own(scan, operation, NULL, arguments);
    step->index = ps_scan_word(scan, name);
    return step;
}

static bool take_dot(struct ps_scan *scan)
{
    const char *dot = scan->at + (*scan->at == '?');
    if (*dot != '.' || !dot[1] || !(ps_scan_name_length(dot + 1) || strchr("$'\"(\n", dot[1])))
        return false;
    scan->at = dot + 1;
    ps_scan_lines(scan);
    return true;
}

static struct part *parse_steps(struct ps_scan *scan, struct part *first)
{
    for (struct part **tail = &first->next;;) {
        if (take_dot(scan))
            TREE_APPEND(tail, parse_member(scan, false));
        else if (ps_scan_take(scan, "::"))
            TREE_APPEND(tail, parse_member(scan, true));
        else if (ps_scan_take(scan, "["))
            TREE_APPEND(tail, ps_scan_own(scan, PS_INDEX, NULL, parse_arguments(scan, ']')));
        else
            return fold(scan, first);
    }
}

struct part *ps_syntax_operand(struct ps_scan *scan)
{
    return parse_steps(scan, parse_primary(scan));
}

static struct part *parse_nested(struct ps_scan *scan, enum ps_part operation, const char *text,
                                 bool with_commas)
{
    ps_scan_enter(scan);
    struct part *operand = parse_unary(scan, with_commas);
    ps_scan_leave(scan);
    return ps_scan_own(scan, operation, text, operand);
}

static struct part *parse_typed(struct ps_scan *scan, bool with_commas)
{
    const char *type = ps_scan_type(scan);
    const char *end = scan->at;
    ps_scan_blanks(scan);
    if (ps_scan_sees(scan, "$(@['\"{!") || isdigit((unsigned char)*scan->at))
        return parse_nested(scan, PS_CAST, type, with_commas);
    scan->at = scan->problem ? scan->at : end;
    return parse_steps(scan, ps_scan_own(scan, PS_TYPE, type, NULL));
}

static struct part *parse_unary(struct ps_scan *scan, bool with_commas)
{
    ps_scan_lines(scan);
    const char *name = dashed_name(scan);
    if (*name && value_listed(name, "not bnot join split")) {
        scan->at += strlen(name) + 1;
        return parse_nested(scan, PS_UNARY, name, with_commas);
    }
    if (ps_scan_take(scan, "++") || ps_scan_take(scan, "--"))
        return parse_nested(scan, PS_UNARY, "++", with_commas);
    if (ps_scan_sees(scan, "!+-"))
        return parse_nested(scan, PS_UNARY, *scan->at++ == '!' ? "not" : "sign", with_commas);
    if (with_commas && ps_scan_take(scan, ","))
        return parse_nested(scan, PS_ARRAY, NULL, with_commas);
    if (*scan->at == '[')
        return parse_typed(scan, with_commas);
    struct part *operand = ps_syntax_operand(scan);
    ps_scan_blanks(scan);
    if (ps_scan_take(scan, "++") || ps_scan_take(scan, "--"))
        return ps_scan_own(scan, PS_UNARY, "++", operand);
    return operand;
}

bool ps_syntax_sees_expression(const struct ps_scan *scan)
{
    size_t length = ps_scan_number_length(scan->at);
    if (length)
        return scan->at[length] != '.' || !isalpha((unsigned char)scan->at[length + 1]);
    return ps_scan_sees(scan, "$(@['\"{!+-,");
}
