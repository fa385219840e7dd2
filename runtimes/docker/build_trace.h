/* BuildKit's progress, which Docker passes on as protocol buffers (StatusResponse). */
#pragma once

#include "base/map.h"
#include "runtimes/image/build_log.h"

struct build_trace {
    struct arena *arena;
    struct build_log *log;
    struct map started; /* the names of the steps */
};

/* Logs each step that starts, and what steps print. It stops at what is malformed. */
void build_trace_add(struct build_trace *trace, const char *bytes, size_t length);
