#include "tests/unit/check.h"

#include "runtimes/docker/attach.h"
#include "runtimes/image/build_log.h"
#include "runtimes/image/image.h"
#include "runtimes/image/recipe.h"

#include <string.h>

TEST(image_reference_prefers_a_name_then_a_recipe)
{
    struct settings settings = {0};
    CHECK(text_starts_with(image_reference(arena, &settings), "qodersbx-default:"));
    settings.recipe = "FROM a\n";
    const char *first = image_reference(arena, &settings);
    CHECK(text_starts_with(first, "qodersbx-project:"));
    settings.recipe = "FROM b\n";
    CHECK(!text_equal(image_reference(arena, &settings), first));
    settings.image.value = "named:1";
    CHECK_TEXT(image_reference(arena, &settings), "named:1");
}

TEST(recipe_from_qodersbx_stands_for_the_default)
{
    struct settings settings = {.recipe = "# FROM other\r\n  from\tqodersbx AS base\r\nRUN true"};
    CHECK_TEXT(recipe_choose(arena, &settings).text,
               arena_format(arena, "# FROM other\r\n  from\t%s AS base\r\nRUN true",
                            recipe_default(arena).tag));
    static const char *const others[] = {"", "FROM", "FROM qodersbx-x", "RUN echo FROM qodersbx"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        CHECK(!recipe_extends_default(arena, others[i]));
}

TEST(transcript_keeps_the_last_lines_without_colour)
{
    AUTO_BUILD_LOG struct build_log log = {0};
    for (int i = 0; i < 1000; i++)
        build_log_add(&log, "noise\n", 6);
    const char *end = "\033[91mit broke\033[0m\r\nfor good\033[";
    build_log_add(&log, end, strlen(end));
    struct error error = {.text = "failed"};
    build_log_explain(&log, &error);
    CHECK(text_ends_with(error.text, "\nnoise\nit broke\nfor good"));
}

TEST(attach_parts_the_two_outputs)
{
    AUTO_BUFFER struct buffer errors = {0};
    struct attach attach = {.errors = &errors};
    unsigned char bytes[] = "\1\0\0\0\0\0\0\2he\2\0\0\0\0\0\0\4oops\1\0\0\0\0\0\1\0llo";
    CHECK(attach_unwrap(&attach, bytes, sizeof bytes - 1) == 5);
    CHECK(memcmp(bytes, "hello", 5) == 0);
    CHECK(attach.left == 253);
    CHECK_TEXT(buffer_text(&errors), "oops");
}
