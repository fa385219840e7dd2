/* A fuzz target is a file NAME_fuzz.c that defines these two. It aborts when a property fails. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct fuzz_seed {
    const char *bytes;
    size_t length;
};

/* clang-format off */
#define FUZZ_SEED(literal) {literal, sizeof(literal) - 1}
/* clang-format on */

/* Good inputs to mutate; ends with a NULL entry. */
extern const struct fuzz_seed fuzz_seeds[];
/* Named as libFuzzer wants it, so that a target links with either driver. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);
