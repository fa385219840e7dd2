/* What flows through pipes, redirections and the files that a command writes, as values. A command
 * whose rule prints nothing is taken to print unknown text, or a download if it was given one. */
#pragma once

#include "policy/checker/evaluation.h"

/* Adds to the command's output. A list has a newline after each item. "" says it prints nothing. */
void stream_print(struct judge *judge, const char *value);
void stream_print_line(struct judge *judge, const char *value);
/* Notes what a file now holds, so that running it later is judged. */
void stream_store(struct judge *judge, const char *file, const char *content);
/* What was stored, the input for "-" and /dev/stdin, or NULL. */
const char *stream_content(struct judge *judge, const char *file);

/* The name of a pipe that holds `content`. */
const char *stream_pipe(struct judge *judge, const char *content);

struct redirection {
    const char *input;
    struct buffer *output;
    const char *file; /* where standard output goes */
    bool appends;
    struct buffer written;
    struct strings shown; /* the ones that write, as they go into a command line */
};

/* Judges the redirections and puts them in force until stream_restore(). */
void stream_redirect(struct judge *judge, const struct redirect *redirects,
                     struct redirection *saved);
void stream_restore(struct judge *judge, struct redirection *saved);
