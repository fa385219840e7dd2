/* What PowerShell's own commands do. */
#pragma once

#include "policy/checker/windows/ps_bind.h"

/* If the result is false, the call's words are left as a program gets them. */
bool ps_cmdlet_judge(struct judge *judge, struct call *call);

/* ps_item.c: files, folders and the other providers' items. */
/* An item's path as the file system has it: with "~" put in and its wildcards marked. */
const char *ps_item_path(struct judge *judge, const char *written);
void ps_item_list(const struct ps_call *call);
void ps_item_get(const struct ps_call *call);
void ps_item_read(const struct ps_call *call);
void ps_item_remove(const struct ps_call *call);
void ps_item_remove_property(const struct ps_call *call);
void ps_item_new(const struct ps_call *call);
void ps_item_write(const struct ps_call *call);
void ps_item_copy(const struct ps_call *call);
void ps_item_rename(const struct ps_call *call);
void ps_item_join_path(const struct ps_call *call);
void ps_item_split_path(const struct ps_call *call);
void ps_item_make_name(const struct ps_call *call);
void ps_item_set_location(const struct ps_call *call);
void ps_item_get_location(const struct ps_call *call);
void ps_item_pop_location(const struct ps_call *call);
void ps_item_download(const struct ps_call *call);

/* ps_run.c: pipelines, variables and the commands that run code. */
void ps_run_echo(const struct ps_call *call);
void ps_run_pass(const struct ps_call *call);
void ps_run_filter(const struct ps_call *call);
void ps_run_for_each(const struct ps_call *call);
void ps_run_expression(const struct ps_call *call);
void ps_run_block(const struct ps_call *call);
void ps_run_module(const struct ps_call *call);
void ps_run_process(const struct ps_call *call);
void ps_run_new_object(const struct ps_call *call);
void ps_run_set_variable(const struct ps_call *call);
void ps_run_set_alias(const struct ps_call *call);
/* What Set-Alias made the name stand for, or NULL. */
const char *ps_run_alias(struct judge *judge, const char *name);
