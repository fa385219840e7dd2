/* The parser of Bash, and of Zsh's common forms. It reads characters, with no separate lexer,
 * since what a character means depends on where the grammar stands. */
#pragma once

#include "policy/checker/tree.h"

/* The `operation` of a PART_VARIABLE. */
enum variable_operation {
    VARIABLE_PLAIN,
    VARIABLE_DEFAULT,     /* - */
    VARIABLE_ASSIGN,      /* = */
    VARIABLE_REQUIRE,     /* ? */
    VARIABLE_ALTERNATIVE, /* + */
    VARIABLE_SLICE,
    VARIABLE_DROP_PREFIX,
    VARIABLE_DROP_SUFFIX,
    VARIABLE_REPLACE,
    VARIABLE_REPLACE_PREFIX,
    VARIABLE_REPLACE_SUFFIX,
    VARIABLE_UPPER,
    VARIABLE_LOWER,
    VARIABLE_HEAD,      /* Zsh's :h */
    VARIABLE_TAIL,      /* Zsh's :t */
    VARIABLE_TRANSFORM, /* any other change that runs nothing */
    VARIABLE_OPERATIONS = 0xff,
    VARIABLE_DOUBLED = 0x100, /* the longest match, or every one */
    VARIABLE_COLON = 0x200,   /* empty counts as unset */
    VARIABLE_SPLIT = 0x400,   /* Zsh's $=name */
};

struct document {
    struct redirect *redirect;
    const char *delimiter;
    bool quoted;
    bool strips_tabs;
};

struct parser {
    struct arena *arena;
    const char *at;
    const char *problem;
    unsigned depth;
    unsigned substitutions; /* that are open */
    bool zsh;
    VECTOR(struct document) documents; /* here-documents that start on the next line */
};

enum text_mode {
    TEXT_WORD,           /* to a blank or an operator */
    TEXT_REGEX,          /* the same, but brackets group and | is a letter */
    TEXT_QUOTED,         /* as between double quotes */
    TEXT_DOCUMENT,       /* the same, but a double quote is a letter */
    TEXT_OPERAND,        /* inside ${...} */
    TEXT_QUOTED_OPERAND, /* inside "${...}" */
    TEXT_EXPRESSION,     /* arithmetic or an index, with nested brackets */
    TEXT_PATTERN,        /* a group in a glob, with nested brackets */
};

/* grammar.c */
struct parse grammar_parse(struct arena *arena, const char *text, unsigned depth, bool zsh);
/* Commands, up to whatever cannot start one. An empty list has no children. */
struct node *grammar_list(struct parser *parser);
struct node *grammar_command(struct parser *parser);

/* compound.c */
/* NULL, with nothing read, if no compound command starts here. */
struct node *compound_parse(struct parser *parser);
struct node *compound_function(struct parser *parser, const struct word *name);

/* scan.c. After a problem the parser stands at the end of the text, so every loop ends. */
void scan_fail(struct parser *parser, const char *problem);
void scan_unexpected(struct parser *parser);
bool scan_enter(struct parser *parser);
void scan_blanks(struct parser *parser);
/* Blanks, newlines, and the here-documents that follow those. */
void scan_lines(struct parser *parser);
bool scan_take(struct parser *parser, const char *text);
void scan_expect(struct parser *parser, const char *text);
bool scan_ends_word(char byte);
bool scan_at_word(const struct parser *parser);
bool scan_at_keyword(const struct parser *parser, const char *keyword);
bool scan_keyword(struct parser *parser, const char *keyword);
void scan_expect_keyword(struct parser *parser, const char *keyword);
size_t scan_name_length(const char *text);
/* Whether the "((" here is closed by "))", rather than being two subshells. */
bool scan_at_arithmetic(const char *text);

/* redirect.c */
struct redirect *redirect_parse(struct parser *parser);
void redirect_read_documents(struct parser *parser);

/* word.c */
/* Reads up to one of `stops`, which it leaves, or to where the mode ends. */
struct word *word_read(struct parser *parser, enum text_mode mode, const char *stops);
/* A word that must be there. */
struct word *word_parse(struct parser *parser);
/* NULL, with nothing read, if no assignment starts here. */
struct assignment *word_assignment(struct parser *parser);

/* dollar.c */
/* What starts at a $ or a backtick. */
struct part *dollar_parse(struct parser *parser, enum text_mode mode);
/* Commands up to a closing bracket; the opening one has been read. */
struct part *dollar_commands(struct parser *parser, enum part_kind kind, bool quoted);
/* A NUL ends the text of $'...'. In what is printed it parts items, so it becomes a newline. */
enum escape_style { ESCAPES_QUOTE, ESCAPES_FORMAT, ESCAPES_ECHO };
const char *dollar_unescape(struct arena *arena, const char *text, size_t length,
                            enum escape_style style);
