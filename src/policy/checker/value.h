/* A value is a string in which marks stand for what is not known. So what is known of it passes
 * through variables, pipes and nested shells as any text does. */
#pragma once

#include "base/text.h"

#define MARK_UNKNOWN "\x10"  /* any text, within one word */
#define MARK_WORDS "\x11"    /* any text, which may be several words */
#define MARK_DOWNLOAD "\x12" /* any text from the network */
#define MARK_NUMBER "\x13"   /* a number or a hash */
#define MARK_FRESH "\x14"    /* the name of a temporary file that the command itself made */
#define MARK_STAR "\x15"     /* the wildcard * */
#define MARK_ONE "\x16"      /* the wildcard ? */
#define MARK_SET "\x17"      /* the [ of a wildcard set */
#define MARK_SOME "\x18"     /* some names, but not all: a filtered * */
#define MARK_DEEP "\x19"     /* as a whole component: any number of folders */

#define MARKS_UNKNOWN MARK_UNKNOWN MARK_WORDS MARK_DOWNLOAD
#define MARKS_WILD MARK_STAR MARK_ONE MARK_SET MARK_SOME MARK_DEEP
#define MARKS_ALL MARKS_UNKNOWN MARK_NUMBER MARK_FRESH MARKS_WILD

bool value_has(const char *value, const char *marks);
bool value_is_exact(const char *value);
/* Digits, perhaps signed, perhaps unknown ones. */
bool value_is_number(const char *value);
/* Text from outside: bytes that would pass for marks become unknown. */
const char *value_from_text(struct arena *arena, const char *text);
/* With * and ? made wildcards, for programs that match patterns themselves. */
const char *value_from_pattern(struct arena *arena, const char *pattern);
/* What is left of a value after a change that we cannot follow. */
const char *value_blurred(const char *value);
/* For people: wildcards as they are written, and "..." for the unknown. */
const char *value_show(struct arena *arena, const char *value);
/* Whether `name` is in a list parted by spaces. An entry that ends in * is a prefix. */
bool value_listed(const char *name, const char *list);
