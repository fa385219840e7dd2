/* Unit tests. Each file under tests/unit defines TEST(name) { CHECK(...); } and is linked into one
 * program, which lists its tests with --list and runs those named, or all. */
#pragma once

#include "base/text.h"

void check_register(const char *name, void (*test)(struct arena *arena));
void check_fail(const char *file, int line, const char *format, ...) PRINTF_LIKE(3, 4)
    __attribute__((noreturn));
void check_text(const char *file, int line, const char *actual, const char *expected);

#define TEST(name)                                                 \
    static void test_##name(struct arena *arena);                  \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        check_register(#name, test_##name);                        \
    }                                                              \
    static void test_##name(UNUSED struct arena *arena)

#define CHECK(condition) ((condition) ? (void)0 : check_fail(__FILE__, __LINE__, "%s", #condition))
#define CHECK_TEXT(actual, expected) check_text(__FILE__, __LINE__, actual, expected)
