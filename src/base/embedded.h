/* What the program reads of config/ and images/, compiled in. scripts/embed writes the table. */
#pragma once

#include "base/text.h"

struct embedded_file {
    const char *name;  /* as in the source tree: "config/toolchains.txt" */
    const char *bytes; /* followed by a NUL */
    size_t length;
};

/* Sorted by name; ends with a NULL name. */
extern const struct embedded_file embedded_files[];

/* NULL if there is no such file. */
const struct embedded_file *embedded_find(const char *name);
/* A table's rows: its lines, without blank ones and those that start with '#'. */
struct strings embedded_rows(struct arena *arena, const char *name);

/* Compiles in a file that the build has made. The Makefile must name it as a prerequisite. */
#define EMBED(name, path)                                                                   \
    __asm__(".pushsection .rodata." #name ", \"a\"; .balign 16; " #name ": .incbin \"" path \
            "\"; " #name "_end: .popsection");                                              \
    extern const char name[] __attribute__((visibility("hidden"), aligned(16)));            \
    extern const char name##_end[] __attribute__((visibility("hidden")))
#define EMBEDDED_SIZE(name) ((size_t)((uintptr_t)name##_end - (uintptr_t)(name)))
