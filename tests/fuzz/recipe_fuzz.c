/* Any bytes as a recipe, as a .dockerignore, and as BuildKit's progress. */
#include "tests/fuzz/fuzz.h"

#include "formats/base64.h"
#include "formats/dockerignore.h"
#include "runtimes/docker/build_trace.h"
#include "runtimes/image/recipe.h"

#include <stdlib.h>
#include <string.h>

const struct fuzz_seed fuzz_seeds[] = {
    FUZZ_SEED("# syntax=docker/dockerfile:1\nARG A=\"a b\" B\nFROM x:${B:-1} AS one\nENV C $A\n"
              "COPY --link a \\\n # b\n ${C:+c} /\nFROM qodersbx\nADD [\"a\", \"/\"]\n"
              "RUN --mount=from=one,target=/a --mount=type=ssh true\nCOPY --from=0 a b\n"),
    FUZZ_SEED(
        "\xef\xbb\xbf# escape=`\r\nFROM a\r\nRUN <<-EOF\r\n\t#!/bin/sh\r\n\tit's `\r\n\tEOF\r\n"
        "RUN cat <<A << 'B'\r\nA\r\nB\r\nCOPY <<x /\r\n$PATH ${a:-${b}}\r\nx\r\n"),
    FUZZ_SEED("# a\n**/*.log\n!a/**/b\n/a/[b-c]?/\n**.x\na/**\n"),
    FUZZ_SEED("\x0a\x14\x1a\x0e[a 1/2] RUN ls\x20\x01\x2a\x00\x1a\x05\x22\x03hi\n"),
    {0},
};

static void check_recipe(struct arena *arena, const char *text)
{
    struct recipe_facts facts = {0};
    strings_add(arena, &facts.unmatched, "a");
    struct recipe recipe;
    struct error error;
    if (!recipe_read(arena, text, NULL, &recipe, &error)) {
        if (!text_starts_with(error.text, "line "))
            abort();
        return;
    }
    if (recipe_read(arena, text, &facts, &recipe, &error) &&
        !text_equal(recipe.files.items[recipe.files.count - 1].name, RECIPE_FILE))
        abort();
}

/* A folder that is passed over holds nothing that a rule spares. */
static void check_rules(struct arena *arena, const char *text)
{
    static const char *const paths[] = {"a", "a/bb", "a/bb/b", "a/bb/b/c.log"};
    struct dockerignore rules = dockerignore_parse(arena, text);
    const struct dockerignore_rule *rule = NULL;
    bool is_passed_over = false;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        rule = dockerignore_decide(&rules, rule, paths[i]);
        bool is_ignored = rule && !rule->spares;
        if (is_passed_over && !is_ignored)
            abort();
        is_passed_over |= is_ignored && !dockerignore_may_spare(&rules, rule, paths[i]);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    AUTO_ARENA struct arena arena = {0};
    const char *text = arena_copy_bytes(&arena, bytes, length);
    check_recipe(&arena, text);
    check_rules(&arena, text);

    AUTO_BUFFER struct buffer decoded = {0};
    if (!base64_decode(base64_encode(&arena, bytes, length), &decoded) ||
        decoded.length != length || memcmp(buffer_text(&decoded), text, length) != 0)
        abort();
    AUTO_BUILD_LOG struct build_log log = {0};
    build_trace_add(&(struct build_trace){.arena = &arena, .log = &log}, (const char *)bytes,
                    length);
    return 0;
}
