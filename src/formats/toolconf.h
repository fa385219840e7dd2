/* Tools' configuration files, read far enough to be written again without some of their settings.
 * Comments are never kept, since old passwords end up in them. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* A setting, or a group of them such as a section or an element. */
struct toolconf {
    const char *key;     /* with those of its groups, between dots; with no quotes or blanks */
    const char *value;   /* without quotes; NULL for a group */
    const char *text;    /* as it is written again; of a group, its opening */
    const char *between; /* of a group: what separates its members, or NULL */
    const char *close;   /* of a group, or NULL */
    unsigned line;
    bool is_shared; /* its value may be that of another key too */
    struct toolconf *parent, *first, *last, *next;
};

/* `format` is "ini", "python-ini", "properties", "words", "curl", "toml", "yaml" or "xml". NULL
 * if the bytes cannot be read as that: the error then starts with the line, and quotes nothing. */
struct toolconf *toolconf_read(struct arena *arena, const char *format, const char *bytes,
                               size_t length, struct error *error);
/* Returns the text to write in place of the node's, or NULL to leave it out. */
typedef const char *toolconf_filter(void *context, const struct toolconf *node);
/* A group that loses all its members is left out too. */
const char *toolconf_write(struct arena *arena, const struct toolconf *root,
                           toolconf_filter *filter, void *context);

/* For the readers, toolconf_*.c. */

struct toolconf_reader {
    struct arena *arena;
    const char *next; /* the rest of the text, whose every line ends in a newline */
    unsigned line;    /* that `next` is in */
    struct error *error;
};

enum { TOOLCONF_MAX_DEPTH = 32, TOOLCONF_MAX_KEY = 1024 };

/* Adds a member that starts at `line`. `value` is as written, or NULL. */
struct toolconf *toolconf_add(struct toolconf_reader *reader, struct toolconf *group, unsigned line,
                              const char *key, const char *value, const char *text);
/* Consumes that many bytes, and returns a copy. */
char *toolconf_take(struct toolconf_reader *reader, size_t length);
/* The same for the rest of the line, which is returned without its newline. */
char *toolconf_take_line(struct toolconf_reader *reader);
/* The length of the string that the quote at `text` opens; 0 if the text ends first. */
size_t toolconf_string_length(const char *text);
bool toolconf_fail(struct toolconf_reader *reader, unsigned line, const char *what);

bool toolconf_read_ini(struct toolconf_reader *reader, struct toolconf *root);
bool toolconf_read_python_ini(struct toolconf_reader *reader, struct toolconf *root);
bool toolconf_read_properties(struct toolconf_reader *reader, struct toolconf *root);
bool toolconf_read_words(struct toolconf_reader *reader, struct toolconf *root);
bool toolconf_read_curl(struct toolconf_reader *reader, struct toolconf *root);
bool toolconf_read_toml(struct toolconf_reader *reader, struct toolconf *root);
bool toolconf_read_yaml(struct toolconf_reader *reader, struct toolconf *root);
bool toolconf_read_xml(struct toolconf_reader *reader, struct toolconf *root);
