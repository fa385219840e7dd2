/* Many patterns as one tree of steps, so that a name is not compared with each of them in turn. */
#pragma once

#include "base/map.h"
#include "policy/plan/pattern.h"

/* The steps with wildcards whose fixed text is as long as this, and at this end, by that text. */
struct step_group {
    bool at_end;
    size_t length;
    struct map steps;
};

struct pattern_step {
    const char *text;
    size_t pattern; /* the first that leads here, or that ends here */
    bool is_last;
    bool is_loose;
    bool repeats; /* it is "**" */
    /* What may follow. */
    struct map by_name;
    struct strings names; /* the keys of that */
    struct map by_wildcard;
    VECTOR(struct step_group) groups;
    struct pattern_step *any_folders;
    struct pattern_step *loose;
    struct pattern_step *next_alike; /* in its group */
};

/* How far the patterns have come. */
struct steps {
    VECTOR(const struct pattern_step *);
};

const struct pattern_step *pattern_tree_make(struct arena *arena, const struct patterns *patterns);
/* Adds the step once, with those that need no further name. */
void pattern_tree_reach(struct arena *arena, const struct pattern_step *step,
                        struct steps *reached);
/* Adds the steps to which the name leads from this one. */
void pattern_tree_follow(struct arena *arena, const struct pattern_step *step, const char *name,
                         struct steps *reached);
/* The name that one part of a pattern stands for, or NULL if it has a wildcard. */
const char *pattern_tree_name(struct arena *arena, const char *part);
