/* Shell arithmetic. It matters beyond its result: it assigns, and it evaluates the text of each
 * variable that it names, in which an index can hide a command. */
#include "policy/checker/bash/bash.h"
#include "policy/checker/bash/parser.h"
#include "policy/checker/eval.h"
#include "policy/checker/report.h"
#include "policy/checker/scope.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct number {
    int64_t value;
    bool known;
};

struct calculator {
    struct judge *judge;
    const char *at;
    bool failed;
    bool branches; /* so an assignment may not happen */
};

enum { LEVEL_LIST = 1, LEVEL_ASSIGN, LEVEL_CHOICE, LEVEL_POWER = 14, LEVEL_UNARY };

/* Longest first. */
static const struct binary {
    char text[3];
    int level;
} binaries[] = {
    {"||", 4},  {"&&", 5},  {"==", 9},           {"!=", 9},         {"<=", 10},          {">=", 10},
    {"<<", 11}, {">>", 11}, {"**", LEVEL_POWER}, {",", LEVEL_LIST}, {"?", LEVEL_CHOICE}, {"|", 6},
    {"^", 7},   {"&", 8},   {"<", 10},           {">", 10},         {"+", 12},           {"-", 12},
    {"*", 13},  {"/", 13},  {"%", 13},
};

static const struct number unknown;

static struct number read_expression(struct calculator *calculator, int level);

static struct number known(uint64_t value)
{
    return (struct number){(int64_t)value, true};
}

static const char *digits_of(struct judge *judge, struct number number)
{
    return number.known ? arena_format(judge->arena, "%" PRId64, number.value) : MARK_NUMBER;
}

static bool take(struct calculator *calculator, const char *text)
{
    calculator->at += strspn(calculator->at, " \t\n");
    const char *rest = text_after(calculator->at, text);
    if (rest)
        calculator->at = rest;
    return rest != NULL;
}

static struct number power(uint64_t base, int64_t exponent)
{
    uint64_t result = 1;
    for (int64_t left = exponent; left > 0; left /= 2, base *= base)
        result *= left % 2 ? base : 1;
    return exponent < 0 ? unknown : known(result);
}

static struct number apply(const char *sign, struct number left, struct number right)
{
    int64_t a = left.value;
    int64_t b = right.value;
    bool twice = sign[1] == sign[0];
    if (*sign == ',' || !right.known)
        return right;
    if (!left.known)
        return unknown;
    switch (*sign) {
    case '+':
        return known((uint64_t)a + (uint64_t)b);
    case '-':
        return known((uint64_t)a - (uint64_t)b);
    case '*':
        return twice ? power((uint64_t)a, b) : known((uint64_t)a * (uint64_t)b);
    case '/':
    case '%':
        return !b || (a == INT64_MIN && b == -1) ? unknown
                                                 : known((uint64_t)(*sign == '/' ? a / b : a % b));
    case '|':
        return known((uint64_t)(twice ? a || b : a | b));
    case '&':
        return known((uint64_t)(twice ? a && b : a & b));
    case '^':
        return known((uint64_t)(a ^ b));
    case '<':
        return known(twice ? (uint64_t)a << (b & 63) : sign[1] ? a <= b : a < b);
    case '>':
        return known(twice ? (uint64_t)(a >> (b & 63)) : sign[1] ? a >= b : a > b);
    default:
        return known((a == b) == twice);
    }
}

static struct number read_literal(struct calculator *calculator)
{
    const char *start = calculator->at;
    char *end;
    calculator->at += text_name_length(calculator->at, "#" MARK_NUMBER);
    uint64_t value = strtoull(start, &end, 0);
    if (*end == '#' && value >= 2 && value <= 36)
        value = strtoull(end + 1, &end, (int)value);
    calculator->failed |= calculator->at == start;
    return end == calculator->at && end - start < 19 ? known(value) : unknown;
}

static struct number value_of(struct calculator *calculator, const char *name, bool indexed)
{
    struct judge *judge = calculator->judge;
    struct number number = indexed ? unknown : known(0);
    EACH (item, &scope_read(judge, name)->items) {
        const char *digits = arithmetic_evaluate(judge, *item);
        if (!indexed)
            return value_is_exact(digits) ? known((uint64_t)strtoll(digits, NULL, 10)) : unknown;
    }
    return number;
}

static struct number assign(struct calculator *calculator, const char *name, bool indexed,
                            struct number number)
{
    struct judge *judge = calculator->judge;
    if (indexed || scope_read(judge, name)->items.count > 1 ||
        (calculator->branches && scope_get(judge, name) &&
         !value_is_number(scope_get(judge, name))))
        scope_set(judge, name, MARK_WORDS);
    else
        scope_set(judge, name, digits_of(judge, calculator->branches ? unknown : number));
    return number;
}

/* A variable with what may follow it: an index, ++, --, or an assignment. `step` came before. */
static struct number read_variable(struct calculator *calculator, int step)
{
    static const char signs[][3] = {"<<", ">>", "+", "-", "*", "/", "%", "&", "|", "^"};
    size_t length = scan_name_length(calculator->at);
    const char *name = arena_copy_bytes(calculator->judge->arena, calculator->at, length);
    calculator->at += length;
    bool indexed = take(calculator, "[");
    if (indexed) {
        read_expression(calculator, LEVEL_LIST);
        calculator->failed |= !take(calculator, "]");
    }
    if (!text_starts_with(calculator->at + strspn(calculator->at, " \t\n"), "==") &&
        take(calculator, "="))
        return assign(calculator, name, indexed, read_expression(calculator, LEVEL_ASSIGN));
    struct number number = value_of(calculator, name, indexed);
    if (step)
        return assign(calculator, name, indexed, apply("+", number, known((uint64_t)step)));
    if (take(calculator, "++") || take(calculator, "--")) {
        assign(calculator, name, indexed,
               apply(calculator->at[-1] == '+' ? "+" : "-", number, known(1)));
        return number;
    }
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        const char *rest = text_after(calculator->at, signs[i]);
        if (rest && *rest == '=') {
            calculator->at = rest + 1;
            return assign(calculator, name, indexed,
                          apply(signs[i], number, read_expression(calculator, LEVEL_ASSIGN)));
        }
    }
    return number;
}

static struct number read_operand(struct calculator *calculator)
{
    if (take(calculator, "(")) {
        struct number inner = read_expression(calculator, LEVEL_LIST);
        calculator->failed |= !take(calculator, ")");
        return inner;
    }
    const char *at = calculator->at;
    if ((*at == '+' || *at == '-') && at[1] == *at &&
        scan_name_length(at + 2 + strspn(at + 2, " "))) {
        calculator->at += 2 + strspn(at + 2, " ");
        return read_variable(calculator, *at == '+' ? 1 : -1);
    }
    if (!*at || !strchr("+-!~", *at))
        return scan_name_length(at) ? read_variable(calculator, 0) : read_literal(calculator);
    calculator->at++;
    struct number operand = read_expression(calculator, LEVEL_UNARY);
    if (*at == '~')
        return apply("^", known(UINT64_MAX), operand);
    return apply(*at == '!' ? "==" : *at == '+' ? "+" : "-", known(0), operand);
}

static const struct binary *take_binary(struct calculator *calculator, int level)
{
    take(calculator, "");
    for (const struct binary *each = binaries; each < binaries + COUNT_OF(binaries); each++)
        if (text_starts_with(calculator->at, each->text))
            return each->level >= level && take(calculator, each->text) ? each : NULL;
    return NULL;
}

static struct number read_expression(struct calculator *calculator, int level)
{
    if (calculator->failed || !judge_enter(calculator->judge)) {
        calculator->failed = true;
        return unknown;
    }
    struct number left = read_operand(calculator);
    for (const struct binary *binary;
         !calculator->failed && (binary = take_binary(calculator, level));) {
        if (binary->level == LEVEL_CHOICE) {
            struct number yes = read_expression(calculator, LEVEL_LIST);
            calculator->failed |= !take(calculator, ":");
            struct number no = read_expression(calculator, LEVEL_CHOICE);
            left = !left.known ? unknown : left.value ? yes : no;
        } else {
            int next = binary->level + (binary->level != LEVEL_POWER);
            left = apply(binary->text, left, read_expression(calculator, next));
        }
    }
    judge_leave(calculator->judge);
    return left;
}

static void judge_hidden_commands(struct judge *judge, const char *text)
{
    report_problem(judge, "arithmetic",
                   "text that is read as a number or a name may hide a command");
    if (!strchr(text, '[') || !judge_spend(judge, 4 * strlen(text)) || !judge_enter(judge))
        return;
    struct parser parser = {.arena = judge->arena, .at = text, .depth = judge->depth};
    struct word *word = word_read(&parser, TEXT_DOCUMENT, "");
    if (!parser.problem)
        eval_word(judge, word);
    judge_leave(judge);
}

const char *arithmetic_evaluate(struct judge *judge, const char *expression)
{
    struct calculator calculator = {
        .judge = judge,
        .at = expression,
        .branches = strchr(expression, '?') || strstr(expression, "&&") || strstr(expression, "||"),
    };
    if (!judge_spend(judge, strlen(expression)))
        return MARK_NUMBER;
    if (!expression[strspn(expression, " \t\n")])
        return "0";
    struct number result = read_expression(&calculator, LEVEL_LIST);
    if (!calculator.failed && !*calculator.at)
        return digits_of(judge, result);
    judge_hidden_commands(judge, expression);
    return MARK_NUMBER;
}

bool arithmetic_check_name(struct judge *judge, const char *name)
{
    if (*name && !name[scan_name_length(name)])
        return true;
    judge_hidden_commands(judge, name);
    return false;
}
