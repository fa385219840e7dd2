#include "check.h"

#include <stdio.h>
#include <stdlib.h>

struct test {
    const char *name;
    void (*run)(struct arena *arena);
};

static struct arena registry;
static VECTOR(struct test) tests;

void check_register(const char *name, void (*test)(struct arena *arena))
{
    PUSH(&registry, &tests, (struct test){name, test});
}

void check_fail(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, arena_vformat(&registry, format, arguments));
    va_end(arguments);
    _Exit(EXIT_FAILURE);
}

void check_text(const char *file, int line, const char *actual, const char *expected)
{
    if (!text_equal(actual, expected))
        check_fail(file, line, "got \"%s\", expected \"%s\"", actual ? actual : "(null)",
                   expected ? expected : "(null)");
}

int main(int argc, char **argv)
{
    struct strings wanted = strings_from_vector(&registry, argv + 1);
    bool listing = strings_contain(&wanted, "--list");
    size_t ran = 0;
    EACH (test, &tests) {
        if (listing) {
            puts(test->name);
        } else if (argc == 1 || strings_contain(&wanted, test->name)) {
            AUTO_ARENA struct arena arena = {0};
            test->run(&arena);
            ran++;
        }
    }
    return listing || (ran && ran >= wanted.count) ? EXIT_SUCCESS : EXIT_FAILURE;
}
