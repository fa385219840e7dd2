/* Expands a word into fields: tildes, substitutions, splitting and wildcards. */
#include "policy/checker/bash/bash.h"
#include "policy/checker/bash/parser.h"
#include "policy/checker/eval.h"
#include "policy/checker/report.h"
#include "policy/checker/scope.h"
#include "policy/checker/stream.h"

#include <pwd.h>
#include <string.h>

struct expander {
    struct judge *judge;
    struct strings *fields;
    struct buffer field;
    const char *reason;
    bool splits;
    bool globs;
    bool started;     /* there is a field, even if it is empty */
    bool after_blank; /* a blank of IFS ended the last one */
};

static void expand_parts(struct expander *expander, const struct part *parts, bool is_operand);

static bool is_zsh(const struct judge *judge)
{
    return judge->dialect == &bash_zsh_dialect;
}

static void settle_wildcards(struct expander *expander, char *field)
{
    const char *last_close = strrchr(field, ']');
    for (char *at = field; (at = strchr(at, *MARK_SET)); at++)
        if (!last_close || last_close <= at + 1)
            *at = '[';
    if (!is_zsh(expander->judge))
        return;
    for (char *at = field; (at = strstr(at, MARK_STAR MARK_STAR "/"));)
        memcpy(at, (const char[]){*MARK_DEEP, '/', '/'}, 3);
}

static void end_field(struct expander *expander)
{
    struct judge *judge = expander->judge;
    char *field = buffer_copy(judge->arena, &expander->field);
    judge_spend(judge, 8);
    settle_wildcards(expander, field);
    strings_add(judge->arena, expander->fields, field);
    if (expander->reason)
        scope_explain(judge, field, expander->reason);
    buffer_truncate(&expander->field, 0);
    expander->started = false;
}

static void add_text(struct expander *expander, const char *text, size_t length, bool quoted)
{
    size_t start = expander->field.length;
    if (!judge_spend(expander->judge, length))
        return;
    buffer_add(&expander->field, text, length);
    expander->started |= quoted || length;
    expander->after_blank &= !expander->started;
    if (quoted || !expander->globs)
        return;
    char *at = strpbrk(expander->field.bytes + start, "*?[");
    if (at && expander->splits && scope_get(expander->judge, BASH_NO_GLOB))
        return;
    for (; at; at = strpbrk(at, "*?["))
        *at = *(*at == '*' ? MARK_STAR : *at == '?' ? MARK_ONE : MARK_SET);
}

static void split(struct expander *expander, const char *value)
{
    const char *separators = scope_get(expander->judge, "IFS");
    if (!separators)
        separators = " \t\n";
    if (!value_is_exact(separators) || strlen(separators) > 64)
        value = value_has(value, MARK_DOWNLOAD) ? MARK_DOWNLOAD : MARK_WORDS;
    while (*value && !expander->judge->gave_up) {
        size_t length = LARGER(strcspn(value, separators), (size_t)(*value == *MARK_WORDS));
        size_t start = expander->field.length;
        add_text(expander, value, length, is_zsh(expander->judge) && length);
        for (size_t i = start; i < expander->field.length; i++)
            if (expander->field.bytes[i] == *MARK_UNKNOWN)
                expander->field.bytes[i] = *MARK_WORDS;
        value += length;
        if (!*value)
            break;
        bool blank = strchr(" \t\n", *value++) != NULL;
        bool ends = expander->started || (!blank && !expander->after_blank);
        if (ends)
            end_field(expander);
        expander->after_blank = blank && (ends || expander->after_blank);
    }
}

/* The result of a substitution. */
static void add_result(struct expander *expander, const char *value, bool quoted, bool splits)
{
    if (!quoted && splits && expander->splits)
        split(expander, value);
    else if (quoted || *value)
        add_text(expander, value, strlen(value), quoted || is_zsh(expander->judge));
}

static void add_parameter(struct expander *expander, const struct part *part)
{
    struct judge *judge = expander->judge;
    struct parameter parameter = parameter_expand(judge, part);
    bool splits = !is_zsh(judge) || (part->operation & VARIABLE_SPLIT);
    bool apart = expander->splits && (parameter.list == '@' || !part->quoted);
    if (parameter.reason)
        expander->reason = parameter.reason;
    if (parameter.fallback)
        expand_parts(expander, parameter.fallback->parts, true);
    expander->started |= part->quoted && (parameter.list != '@' || parameter.fallback);
    for (size_t i = 0; i < parameter.items.count && judge_spend(judge, 1); i++) {
        const char *separators = i && parameter.list == '*' ? scope_get(judge, "IFS") : NULL;
        if (i && apart && expander->started)
            end_field(expander);
        else if (i && !apart)
            add_text(expander, separators ? separators : " ", !separators || *separators, true);
        add_result(expander, parameter.items.items[i], part->quoted, splits);
    }
}

static const char *printed_by(struct judge *judge, struct node *body)
{
    const char *printed = eval_capture(judge, body, judge->input);
    size_t length = strlen(printed);
    while (length && printed[length - 1] == '\n')
        length--;
    return arena_copy_bytes(judge->arena, printed, length);
}

/* A group stands for some names. In Zsh it may be a qualifier instead, and those can run code. */
static void add_group(struct expander *expander, const struct part *part)
{
    const char *inside = eval_word(expander->judge, part->operand);
    bool qualifies = !*part->text && !part->next;
    for (const struct part *each = part->operand->parts; each; each = each->next)
        qualifies &= each->kind != PART_TEXT || each->quoted || *each->text != '|';
    if (qualifies && (strpbrk(inside, "e+P") || !value_is_exact(inside)))
        report_problem(expander->judge, "expansion", "a glob's qualifier may run a command");
    if (qualifies && !inside[strspn(inside, "ND./")])
        return;
    /* All but a few names is as good as all. */
    add_text(expander, *part->text == '!' ? MARK_STAR : MARK_SOME, 1, true);
}

static void add_part(struct expander *expander, const struct part *part)
{
    struct judge *judge = expander->judge;
    switch (part->kind) {
    case PART_VARIABLE:
        add_parameter(expander, part);
        break;
    case PART_ARITHMETIC:
        add_result(expander, arithmetic_evaluate(judge, eval_word(judge, part->operand)),
                   part->quoted, true);
        break;
    case PART_PATTERN:
        add_group(expander, part);
        break;
    default:
        report_problem(judge, "expansion", "a word cannot be followed: %s", part->text);
        eval_word(judge, part->index);
        eval_word(judge, part->operand);
        eval_word(judge, part->replacement);
        eval_capture(judge, part->body, NULL);
        add_result(expander, MARK_UNKNOWN, part->quoted, true);
    }
}

static const char *home_of(struct judge *judge, const char *user)
{
    enum { LOOK_UP = 5000 };
    if (text_equal(user, "+") || text_equal(user, "-"))
        return scope_get(judge, *user == '+' ? "PWD" : "OLDPWD");
    if (!*user) {
        const char *home = scope_get(judge, "HOME");
        return home ? home : judge->context->home;
    }
    if (!scan_name_length(user) || !judge_spend(judge, LOOK_UP))
        return NULL;
    const struct passwd *entry = getpwnam(user);
    return entry ? value_from_text(judge->arena, arena_copy(judge->arena, entry->pw_dir)) : NULL;
}

/* Expands the tilde at `text`, if it is one, and returns what follows. */
static const char *add_tilde(struct expander *expander, const struct part *part, const char *text)
{
    const struct part *next = part->next;
    size_t length = strcspn(text, "/:");
    bool ends =
        text[length] || !next || (next->kind == PART_TEXT && !next->quoted && *next->text == '/');
    if (*text != '~' || !ends)
        return text;
    const char *home =
        home_of(expander->judge, arena_copy_bytes(expander->judge->arena, text + 1, length - 1));
    if (!home)
        return text;
    add_text(expander, home, strlen(home), true);
    return text + length;
}

/* A tilde counts at the start, and in what reads as an assignment behind the = and each colon. */
static void add_plain_text(struct expander *expander, const struct part *part, bool first,
                           bool assigns)
{
    const char *text = part->text;
    size_t name = first && expander->splits ? scan_name_length(text) : 0;
    if (name && text[name] == '=') {
        add_text(expander, text, name + 1, false);
        text += name + 1;
    }
    if (first && is_zsh(expander->judge) && *text == '=' && scan_name_length(text + 1) &&
        !assigns) {
        add_text(expander, "/usr/bin/", 9, true);
        text++;
    }
    for (bool may = first; *text; may = true) {
        if (may && *text == '~')
            text = add_tilde(expander, part, text);
        size_t length = assigns ? strcspn(text, ":") : strlen(text);
        length += text[length] != '\0';
        add_text(expander, text, length, false);
        text += length;
    }
}

static void expand_parts(struct expander *expander, const struct part *parts, bool is_operand)
{
    struct judge *judge = expander->judge;
    size_t name =
        parts && parts->kind == PART_TEXT && !parts->quoted ? scan_name_length(parts->text) : 0;
    bool assigns = !expander->globs || (name && parts->text[name] == '=');
    for (const struct part *part = parts; part && judge_spend(judge, 2); part = part->next) {
        if (part->kind == PART_TEXT && part->quoted) {
            add_text(expander, part->text, strlen(part->text), true);
        } else if (part->kind == PART_TEXT && is_operand && (part != parts || *part->text != '~')) {
            add_result(expander, part->text, false, !is_zsh(judge));
        } else if (part->kind == PART_TEXT) {
            add_plain_text(expander, part, part == parts, assigns);
        } else if (part->kind == PART_COMMAND) {
            add_result(expander, printed_by(judge, part->body), part->quoted, true);
        } else if (part->kind == PART_READ_FROM) {
            add_result(expander, stream_pipe(judge, eval_capture(judge, part->body, judge->input)),
                       true, false);
        } else if (part->kind == PART_WRITE_TO) {
            eval_capture(judge, part->body,
                         judge->input ? value_blurred(judge->input) : MARK_UNKNOWN);
            add_result(expander, "/dev/fd/63", true, false);
        } else if (judge_enter(judge)) {
            add_part(expander, part);
            judge_leave(judge);
        }
    }
}

static void expand_fields(void *data, const struct part *parts)
{
    struct expander *expander = data;
    expander->reason = NULL;
    expander->after_blank = false;
    expand_parts(expander, parts, false);
    if (expander->started || !expander->splits)
        end_field(expander);
}

/* An argument of `export` and its kin. Of an array only the name is given; the builtin assigns it.
 */
static const char *expand_assignment(struct judge *judge, const struct assignment *assignment)
{
    if (assignment->is_array || assignment->index)
        return assignment->name;
    const char *value = eval_word(judge, assignment->value);
    return arena_format(judge->arena, "%s%s=%s", assignment->name, assignment->appends ? "+" : "",
                        value);
}

void expand_word(struct judge *judge, const struct word *word, bool whole, struct strings *fields)
{
    const char *plain = tree_plain_text(word);
    if (word->assignment) {
        strings_add(judge->arena, fields, expand_assignment(judge, word->assignment));
    } else if (plain && *plain != '=' && !strpbrk(plain, "~{*?[")) {
        judge_spend(judge, 8 + word->length);
        strings_add(judge->arena, fields, plain);
    } else {
        struct expander expander = {
            .judge = judge, .fields = fields, .splits = !whole, .globs = !whole};
        if (!whole && braces_are_in(word->parts))
            braces_expand(judge, word->parts, expand_fields, &expander);
        else
            expand_fields(&expander, word->parts);
        buffer_free(&expander.field);
    }
}

const char *expand_pattern(struct judge *judge, const struct word *word)
{
    struct strings fields = {0};
    struct expander expander = {.judge = judge, .fields = &fields, .globs = true};
    expand_fields(&expander, word ? word->parts : NULL);
    buffer_free(&expander.field);
    return fields.items[0];
}
