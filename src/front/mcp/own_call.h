/* A call of one of our tools while it runs: its process, and what that has written. */
#pragma once

#include "base/loop.h"
#include "front/mcp/own_tools.h"

struct running_call {
    struct running_call *next;
    struct arena arena;
    const char *id;
    const char *tool;
    bool is_stateless; /* its revision of the protocol */
    bool is_cancelled;
    bool has_ended;

    struct loop *loop;
    pid_t process;
    struct watch output;
    struct watch report;
    struct timer killer;
    struct buffer head; /* of the output, as is the next */
    struct buffer tail;
    uint64_t cut_bytes;
    struct buffer reported;
};

bool own_call_start(struct running_call *running, struct loop *loop, struct own_call *call,
                    struct error *error);
void own_call_cancel(struct running_call *running);
/* Once it has ended: the result of tools/call. */
struct json *own_call_finish(struct running_call *running, struct command_trace *trace);
void own_call_free(struct running_call *running);
