/* The byte stream between the host and a sandbox's init. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

struct link {
    int input;  /* bytes from the other side */
    int output; /* may be the same descriptor */
    /* A Unix socket straight to the other side: descriptors are handed over, not tunnelled. */
    bool passes_descriptors;
    /* In place of read(input), where an engine wraps the stream. It must keep no payload back,
     * since it is called only when `input` is readable. Fails with EAGAIN when it has nothing. */
    ssize_t (*read)(void *context, void *bytes, size_t size);
    /* In place of pipe2(), for the stand-ins of tunnelled descriptors. */
    bool (*make_pipe)(int ends[2]);
    void *context;
};
