/* The PowerShell parser's own header: its cursor, and the three layers of the grammar. After a
 * problem the cursor rests on an empty text, so every loop ends and no result is NULL. */
#pragma once

#include "policy/checker/windows/ps_tree.h"

struct ps_scan {
    struct arena *arena;
    const char *at;
    unsigned depth;
    const char *problem;
};

/* With typographic quotes, dashes and spaces made plain, since PowerShell takes them as such. */
const char *ps_scan_normalise(struct arena *arena, const char *text);
void ps_scan_fail(struct ps_scan *scan, const char *problem);
/* One level deeper; ps_scan_leave() is always due. */
void ps_scan_enter(struct ps_scan *scan);
void ps_scan_leave(struct ps_scan *scan);
/* Both pass over comments and continued lines too. */
void ps_scan_blanks(struct ps_scan *scan);
void ps_scan_lines(struct ps_scan *scan);
bool ps_scan_sees(const struct ps_scan *scan, const char *characters);
bool ps_scan_take(struct ps_scan *scan, const char *text);
/* After any empty lines. */
void ps_scan_expect(struct ps_scan *scan, char character);
bool ps_scan_keyword(struct ps_scan *scan, const char *keyword);
size_t ps_scan_name_length(const char *text);
/* The length of the number at `text`, or 0. */
size_t ps_scan_number_length(const char *text);
/* At "[": the type's name or the attribute. */
const char *ps_scan_type(struct ps_scan *scan);
struct word *ps_scan_word(struct ps_scan *scan, struct part *parts);
struct part *ps_scan_own(struct ps_scan *scan, enum ps_part operation, const char *text,
                         struct part *operands);

/* ps_string.c */
bool ps_string_sees_quote(const struct ps_scan *scan);
struct part *ps_string_quoted(struct ps_scan *scan);
/* At "$": a variable or "$(...)". NULL if the sign stands for itself. */
struct part *ps_string_dollar(struct ps_scan *scan);
/* The rest of a command's word, after `first`, which may be NULL. */
struct part *ps_string_bare(struct ps_scan *scan, struct part *first);

/* ps_syntax.c */
bool ps_syntax_sees_expression(const struct ps_scan *scan);
struct part *ps_syntax_expression(struct ps_scan *scan, bool with_commas);
/* A value with its members and indexes, but no operators. */
struct part *ps_syntax_operand(struct ps_scan *scan);

/* ps_parse.c */
struct node *ps_parse_statement(struct ps_scan *scan);
/* Up to and with the closing character. */
struct node *ps_parse_statements(struct ps_scan *scan, char closer);

/* ps_pipeline.c */
struct node *ps_pipeline_chain(struct ps_scan *scan);
