/* What programs do with their arguments, whichever shell starts them. */
#pragma once

#include "policy/checker/evaluation.h"

enum rule_traits {
    RULE_CHANGES = 1,   /* never read-only */
    RULE_LEADING = 2,   /* its options end at the first operand */
    RULE_SKIPS_ONE = 4, /* a wrapper with one operand of its own before the command */
};

/* Names and options are lists for value_listed(), which keeps the tables nearly free to load. */
struct rule {
    const char *names;
    void (*judge)(struct judge *judge, struct call *call);
    const char *valued; /* options that take a value */
    const char *unsafe; /* options with which it is not read-only */
    const char *writes; /* options whose value is a file that it overwrites */
    unsigned traits;
};

/* table.c */
/* Finds the program's rule and applies it. With none, the command is unknown. */
void rules_judge(struct judge *judge, struct call *call);

/* shells.c */
/* Judges running a file whose content is known, since the command itself wrote it. */
void shells_run_file(struct judge *judge, const struct call *call, const char *content);

/* files.c */
/* Judges putting `source`, under its own name, into `folder`. */
void files_place(struct judge *judge, const char *source, const char *folder);

/* wrappers.c */
/* The word with `item` in place of each `blank`. */
const char *wrappers_fill(struct judge *judge, const char *word, const char *blank,
                          const char *item);

/* printers.c */
void printers_list_programs(struct judge *judge, const struct strings *names);

/* The functions that the table names; each is in the file of its prefix. */
typedef void rule_function(struct judge *judge, struct call *call);

rule_function readers_plain, readers_no_operands, readers_second_is_output, readers_date,
    readers_pager, readers_sysctl, readers_ip, readers_openssl;
rule_function printers_echo, printers_printf, printers_cat, printers_lines, printers_grep,
    printers_ls, printers_number, printers_path, printers_which, printers_base64, printers_mktemp;
rule_function files_remove, files_overwrite, files_create, files_tee, files_copy, files_dd,
    files_permissions, files_edit, files_disk;
rule_function archives_tar, archives_zip, archives_unzip, archives_compress;
rule_function transfers_curl, transfers_wget, transfers_fetch, transfers_rsync, transfers_ssh;
rule_function wrappers_plain, wrappers_env, wrappers_runner, wrappers_xargs, wrappers_parallel;
rule_function shells_posix, shells_option, shells_joined, shells_input;
rule_function find_judge, find_fd, sed_judge, awk_judge, git_judge, interpreters_judge,
    services_judge, services_database;

/* code.c */
void code_judge(struct judge *judge, const char *interpreter, const char *code);
