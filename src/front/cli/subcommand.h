/* Each subcommand is one file with one of these records. */
#pragma once

#include "formats/json.h"

struct subcommand {
    const char *name;
    const char *usage;   /* what follows the name */
    const char *summary; /* one line for --help */
    const char *details; /* its own options, for "NAME --help"; may be NULL */
    /* `arguments` start after the name and end in NULL. Returns the exit status. */
    int (*run)(struct arena *arena, char **arguments);
};

#define SUBCOMMAND(name) extern const struct subcommand cmd_##name;
#include "front/cli/subcommands.def"
#undef SUBCOMMAND

/* In the order of --help; ends with NULL. */
extern const struct subcommand *const subcommand_list[];
/* NULL if there is none of that name. */
const struct subcommand *subcommand_find(const char *name);
/* json_write(), to standard output. */
void subcommand_print_json(const struct json *value, enum json_style style);

/* cmd_trust.c */
struct trust_subject;
/* Prints what trust would cover. False if that is nothing. */
bool cmd_trust_show(struct arena *arena, const struct trust_subject *subject);

/* cmd_agent.c */
/* What the shells of agent/shells.h call. `arguments` follow SHELLS_FLAG. */
int cmd_agent_as_shell(struct arena *arena, char **arguments);
