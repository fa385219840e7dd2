/* The rules of a .dockerignore file. Paths are relative to the build context, and clean. */
#pragma once

#include "base/text.h"

struct dockerignore_rule {
    struct strings parts; /* a pattern for each component; "**" stands for any number of them */
    bool spares;          /* it begins with "!" */
    unsigned line;
};

struct dockerignore {
    VECTOR(struct dockerignore_rule);
};

/* Takes a byte-order mark and CRLF. */
struct dockerignore dockerignore_parse(struct arena *arena, const char *text);
/* The rule that decides on a path, or NULL. `above` is the one that decides on its folder. */
const struct dockerignore_rule *dockerignore_decide(const struct dockerignore *rules,
                                                    const struct dockerignore_rule *above,
                                                    const char *path);
/* Whether a later rule may spare something in a folder that `rule` leaves out. */
bool dockerignore_may_spare(const struct dockerignore *rules, const struct dockerignore_rule *rule,
                            const char *folder);
/* Whether the path fits a pattern's components, of which "**" stands for any number. */
bool dockerignore_matches(const struct strings *parts, const char *path);
