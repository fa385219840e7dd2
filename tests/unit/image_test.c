#include "tests/unit/check.h"

#include "formats/dockerignore.h"
#include "runtimes/docker/attach.h"
#include "runtimes/image/build_log.h"
#include "runtimes/image/recipe.h"

#include <string.h>

static struct recipe read_recipe(struct arena *arena, const char *text)
{
    struct recipe recipe = {0};
    struct error error;
    CHECK(recipe_read(arena, text, NULL, &recipe, &error));
    return recipe;
}

TEST(recipe_from_qodersbx_stands_for_the_default)
{
    const char *tag = recipe_default_tag(arena);
    struct recipe recipe =
        read_recipe(arena, "# FROM other\r\n  from\tqodersbx AS base\r\nRUN echo FROM qodersbx");
    CHECK_TEXT(recipe.files.items[0].content,
               arena_format(arena, "\nFROM %s AS base\nRUN echo FROM qodersbx\n", tag));
    CHECK_TEXT(strings_join(arena, &recipe.images, " "), tag);
    CHECK_TEXT(read_recipe(arena, "FROM qodersbx-x").images.items[0], "qodersbx-x");
}

TEST(recipe_names_the_images_that_its_last_stage_needs)
{
    struct recipe recipe = read_recipe(
        arena, "ARG V=1 W\nFROM node AS node\nFROM unused\nFROM scratch AS empty\n"
               "FROM --platform=$BUILDPLATFORM a:${W:-$V}\nCOPY --from=0 x y\n"
               "COPY --from=b:2 x y\nRUN --mount=from=Empty,target=/e --mount=from=c,dst=/c true");
    CHECK_TEXT(strings_join(arena, &recipe.images, " "), "a:1 node b:2 c");
    CHECK(recipe.sources.count == 0);
}

TEST(recipe_leads_each_source_into_the_context_folder)
{
    static const char *const cases[][2] = {
        {"COPY . $A/*.c /b /", "COPY context/. context/$A/*.c context//b /"},
        {"COPY ../a .. /", "COPY context/a context/ /"},
        {"COPY --parents a/b a/./c /", "COPY --parents context/./a/b context/a/./c /"},
        {"COPY --from=a b /", "COPY --from=a b /"},
        {"ADD https://a/b c /", "ADD https://a/b context/c /"},
        {"RUN --mount=target=/a b", "RUN --mount=target=/a,source=context b"},
        {"RUN --mount=src=$A,dst=/a b", "RUN --mount=src=context/$A,dst=/a b"},
        {"RUN --mount=from=a,source=/b,dst=/a b", "RUN --mount=from=a,source=/b,dst=/a b"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct recipe recipe = read_recipe(arena, arena_format(arena, "FROM a\n%s", cases[i][0]));
        CHECK_TEXT(recipe.files.items[0].content, arena_format(arena, "FROM a\n%s\n", cases[i][1]));
    }
}

TEST(recipe_keeps_a_frontend_only_where_it_may_be_needed)
{
    CHECK(!read_recipe(arena, "# syntax=docker/dockerfile:1.4\nFROM a\nCOPY --link a b").frontend);
    CHECK_TEXT(
        read_recipe(arena, "#syntax = docker/dockerfile:1\nFROM a\nCOPY --parents a b").frontend,
        "docker/dockerfile:1");
    CHECK_TEXT(read_recipe(arena, "# syntax=own/one\nFROM a").frontend, "own/one");
    CHECK(!read_recipe(arena, "# A comment\n# syntax=own/one\nFROM a").frontend);
}

static bool is_ignored(struct arena *arena, const char *text, const char *path)
{
    struct dockerignore rules = dockerignore_parse(arena, text);
    const struct dockerignore_rule *rule = NULL;
    for (size_t end = 1; end <= strlen(path); end++)
        if (!path[end] || path[end] == '/')
            rule = dockerignore_decide(&rules, rule, arena_copy_bytes(arena, path, end));
    return rule && !rule->spares;
}

TEST(dockerignore_reads_patterns_as_docker_does)
{
    static const char *const cases[][3] = {
        /* Rules, a path that they leave out, and one that they do not. */
        {"*.md", "a.md", "docs/a.md"},
        {"**/*.md", "docs/deep/a.md", "a.mdx"},
        {"**.md", "docs/a.md", "docs/md"},
        {"*/temp?", "a/temp1/x", "a/b/temp1"},
        {"a/**", "a/b", "a"},
        {"a/**/z", "a/z", "b/a/z"},
        {"./a/../b/", "b/x", "a"},
        {"*\n!src\nsrc/[^a]*", "src/b", "src/a"},
        {"!keep\n*\n!other", "keep", "other"},
        {"#a\n\\#b", "#b", "#a"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK(is_ignored(arena, cases[i][0], cases[i][1]) &&
              !is_ignored(arena, cases[i][0], cases[i][2]));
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
