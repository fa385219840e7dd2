/* Brace expansion: {a,b} and {1..9}. */
#include "policy/checker/bash/bash.h"
#include "policy/checker/bash/parser.h"
#include "policy/checker/report.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WORDS = 4096, LONGEST_SEQUENCE = 1024 };

/* An unquoted character, or a whole part of any other kind. */
struct atom {
    char byte;
    const struct part *part;
};

/* Atoms that are still to be expanded, and what follows them. */
struct brace_span {
    const struct atom *start;
    const struct atom *end;
    const struct brace_span *then;
};

struct expansion {
    struct judge *judge;
    VECTOR(struct atom) done;
    size_t words;
    void (*each)(void *data, const struct part *parts);
    void *data;
};

struct sequence {
    long long from;
    long long to;
    long long step;
    int width;
    bool letters;
};

static void expand(struct expansion *expansion, struct brace_span span);

static void emit(struct expansion *expansion)
{
    struct arena *arena = expansion->judge->arena;
    const struct atom *atom = expansion->done.items;
    const struct atom *end = expansion->done.count ? atom + expansion->done.count : atom;
    struct part *parts = NULL;
    struct part **tail = &parts;
    struct part *last = NULL;
    expansion->words++;
    while (atom < end && judge_spend(expansion->judge, 8)) {
        size_t length = 0;
        while (atom + length < end && !atom[length].part)
            length++;
        char *text = arena_alloc(arena, length + 1);
        for (size_t i = 0; i < length; i++)
            text[i] = atom[i].byte;
        /* Braces come first of all, so $a{b,c} reads $ab $ac. */
        if (last && last->bare && scan_name_length(last->text)) {
            last->text = arena_format(arena, "%s%s", last->text, text);
            text = arena_copy(arena, last->text + scan_name_length(last->text));
            last->text = arena_copy_bytes(arena, last->text, scan_name_length(last->text));
        }
        last = tree_part(arena, PART_TEXT, text, false);
        if (!length)
            *last = *atom->part;
        last->next = NULL;
        TREE_APPEND(tail, last);
        atom += length ? length : 1;
    }
    expansion->each(expansion->data, parts);
}

/* The brace that closes the one at `open`, if a comma or two dots stand between them. */
static const struct atom *find_close(struct expansion *expansion, const struct atom *open,
                                     const struct atom *end, bool *has_comma)
{
    bool has_dots = false;
    size_t level = 0;
    *has_comma = false;
    for (const struct atom *at = open + 1; at < end && judge_spend(expansion->judge, 1); at++) {
        if (at->byte == '{')
            level++;
        else if (at->byte == '}' && level)
            level--;
        else if (at->byte == '}' && (*has_comma || has_dots))
            return at;
        *has_comma |= !level && at->byte == ',';
        has_dots |=
            !level && at + 2 < end && at[0].byte == '.' && at[1].byte == '.' && at[2].byte != '}';
    }
    return NULL;
}

static bool read_bound(const char **at, long long *number, int *width)
{
    const char *digits = *at + (**at == '-' || **at == '+');
    size_t length = strspn(digits, "0123456789");
    if (!length || length > 17)
        return false;
    if (*digits == '0' && length > 1)
        *width = 1;
    *number = strtoll(*at, (char **)at, 10);
    return true;
}

static bool read_sequence(const struct atom *start, const struct atom *end, struct sequence *out)
{
    char text[64] = {0};
    int ignored;
    if (end - start >= (ptrdiff_t)sizeof text)
        return false;
    for (const struct atom *at = start; at < end; at++)
        text[at - start] = (char)(at->part ? '?' : at->byte);
    const char *at = text;
    *out = (struct sequence){.from = text[0], .to = text[3], .step = 1};
    out->letters = isalpha((unsigned char)text[0]) && text_starts_with(text + 1, "..") &&
                   isalpha((unsigned char)text[3]);
    if (out->letters) {
        at += 4;
    } else {
        if (!read_bound(&at, &out->from, &out->width))
            return false;
        ptrdiff_t first = at - text;
        if (!(at = text_after(at, "..")) || !read_bound(&at, &out->to, &out->width))
            return false;
        out->width *= (int)LARGER(first, at - text - first - 2);
    }
    if (*at && (!(at = text_after(at, "..")) || !read_bound(&at, &out->step, &ignored)))
        return false;
    out->step = LARGER(llabs(out->step), 1LL) * (out->from <= out->to ? 1 : -1);
    return !*at;
}

static void expand_after(struct expansion *expansion, const char *text, struct brace_span rest)
{
    size_t count = expansion->done.count;
    for (; *text; text++)
        PUSH(expansion->judge->arena, &expansion->done, (struct atom){.byte = *text});
    expand(expansion, rest);
    expansion->done.count = count;
}

static void expand_sequence(struct expansion *expansion, const struct sequence *sequence,
                            struct brace_span rest)
{
    struct arena *arena = expansion->judge->arena;
    long long steps = (sequence->to - sequence->from) / sequence->step;
    if (steps >= LONGEST_SEQUENCE) {
        expand_after(expansion, MARK_NUMBER, rest);
        return;
    }
    for (long long i = 0; i <= steps; i++) {
        long long number = sequence->from + i * sequence->step;
        expand_after(expansion,
                     sequence->letters ? arena_format(arena, "%c", (int)number)
                                       : arena_format(arena, "%0*lld", sequence->width, number),
                     rest);
    }
}

static void expand_list(struct expansion *expansion, const struct atom *start,
                        const struct atom *close, struct brace_span rest)
{
    size_t level = 0;
    for (const struct atom *at = start; at <= close && judge_spend(expansion->judge, 1); at++) {
        level += at->byte == '{';
        level -= at->byte == '}' && level;
        if (at == close || (!level && at->byte == ',')) {
            expand(expansion, (struct brace_span){start, at, &rest});
            start = at + 1;
        }
    }
}

/* Returns whether a group starts the span; then all of it has been expanded. */
static bool expand_group(struct expansion *expansion, struct brace_span span)
{
    struct sequence sequence;
    bool has_comma;
    const struct atom *close = find_close(expansion, span.start, span.end, &has_comma);
    if (!close || (!has_comma && !read_sequence(span.start + 1, close, &sequence)) ||
        !judge_enter(expansion->judge))
        return false;
    struct brace_span rest = {close + 1, span.end, span.then};
    if (has_comma)
        expand_list(expansion, span.start + 1, close, rest);
    else
        expand_sequence(expansion, &sequence, rest);
    judge_leave(expansion->judge);
    return true;
}

static void expand(struct expansion *expansion, struct brace_span span)
{
    size_t count = expansion->done.count;
    for (bool first = true; expansion->words <= MOST_WORDS && judge_spend(expansion->judge, 1);) {
        if (span.start == span.end && !span.then) {
            emit(expansion);
            break;
        }
        if (span.start == span.end) {
            span = *span.then;
            first = true;
            continue;
        }
        bool is_empty_pair = first && span.start + 1 < span.end && span.start[1].byte == '}';
        if (span.start->byte == '{' && !is_empty_pair && expand_group(expansion, span))
            break;
        PUSH(expansion->judge->arena, &expansion->done, *span.start++);
        first = false;
    }
    expansion->done.count = count;
}

bool braces_are_in(const struct part *part)
{
    while (part && (part->kind != PART_TEXT || part->quoted || !strchr(part->text, '{')))
        part = part->next;
    return part != NULL;
}

void braces_expand(struct judge *judge, const struct part *parts,
                   void (*each)(void *data, const struct part *parts), void *data)
{
    struct expansion expansion = {.judge = judge, .each = each, .data = data};
    VECTOR(struct atom) atoms = {0};
    for (const struct part *part = parts; part; part = part->next) {
        /* Bash's brace expansion counts these, though its ${...} does not. */
        if (part->kind == PART_VARIABLE && !part->quoted && part->operand &&
            braces_are_in(part->operand->parts))
            report_problem(judge, "expansion", "braces inside a ${...} may pair with others");
        if (part->kind != PART_TEXT || part->quoted)
            PUSH(judge->arena, &atoms, (struct atom){.part = part});
        else
            for (const char *at = part->text; *at && judge_spend(judge, 4); at++)
                PUSH(judge->arena, &atoms, (struct atom){.byte = *at});
    }
    if (atoms.count)
        expand(&expansion, (struct brace_span){atoms.items, atoms.items + atoms.count, NULL});
    if (expansion.words > MOST_WORDS)
        each(data, tree_part(judge->arena, PART_TEXT, MARK_WORDS, true));
}
