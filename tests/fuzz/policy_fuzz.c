/* Any bytes, as a managed policy and then, after a NUL, a command line for its rules. */
#include "fuzz.h"

#include "policy/gate/rule_match.h"
#include "policy/managed/managed.h"

#include <stdlib.h>
#include <string.h>

#define RULES(list, script) FUZZ_SEED("{\"require\":{\"rules\":[" list "]}}\0" script)

const struct fuzz_seed fuzz_seeds[] = {
    FUZZ_SEED("{\"defaults\":{\"qodersbx\":{\"vcs\":\"hidden\"}},\"require\":{\"sandbox\":true,"
              "\"backends\":[\"native\"],\"limits\":{\"cpus\":1.5,\"memory\":\"8g\"}}}"),
    FUZZ_SEED("{\"require\":{\"paths\":[\"/a/..\",\".\"],\"unhide\":false,\"hostPorts\":[1,\"2\"],"
              "\"domains\":[\"*.a.test:1\"],\"audit\":{},\"network\":null}}"),
    RULES("{\"match\":\"git push *\",\"action\":\"deny\",\"reason\":\"a\\nb\"}",
          "x && git -C \"$(y)\" pu?h $(z)"),
    RULES("{\"match\":\"/a/n* 'i j' * -*x\",\"with\":{\"allowedPaths\":[\"~\"]}},"
          "{\"match\":\"*\",\"action\":\"allow\"}",
          "npm -q \"i j\" -ax 2>&1"),
    RULES(
        "{\"match\":\"* a\\\\* *\",\"action\":\"ask\",\"with\":{\"network\":{\"mode\":\"full\"}}}",
        "sh -c '$(p) a\\* [b]' &"),
    {0},
};

static void require(bool holds)
{
    if (!holds)
        abort();
}

/* The strictest comes first, and only one command on its own is ever given anything. */
static void try_rules(struct arena *arena, const struct settings *settings, const char *script)
{
    struct judge_context context = {.workspace = "/nonexistent/w",
                                    .folder = "/nonexistent/w",
                                    .home = "/nonexistent",
                                    .environment = &(struct strings){0},
                                    .keeps_calls = true};
    struct verdict verdict;
    judge_script(arena, &context, SHELL_BASH, script, strlen(script), &verdict);
    struct strings sole = judge_sole_command(arena, SHELL_BASH, script, NULL);
    struct rule_matches matches = rule_match_find(arena, settings, &verdict, &sole);
    if (sole.count && !verdict.is_cut_short) {
        require(verdict.calls.count && verdict.calls.items->count == sole.count);
        for (size_t i = 1; i < sole.count; i++)
            require(text_equal(verdict.calls.items->items[i], sole.items[i]));
    }
    EACH (match, &matches) {
        require(match->rule.action <= matches.items->rule.action && *rule_match_tell(arena, match));
        require(sole.count || (match->rule.action > ACTION_ALLOW && !match->rule.with));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    AUTO_ARENA struct arena arena = {0};
    struct error error;
    struct managed_file file = {.path = "policy"};
    struct settings settings = {.home = "/nonexistent", .workspace = workspace_at("/w")};
    const char *text = arena_copy_bytes(&arena, bytes, length);
    if (!managed_parse(&arena, &settings, text, strlen(text), &file, &error)) {
        require(text_starts_with(error.text, "policy: "));
        return 0;
    }
    EACH (path, &file.required[REQUIRE_PATHS].items)
        require(*path->value == '/' && !strstr(path->value, "/../"));
    PUSH(&arena, &settings.managed, file);
    if (strlen(text) < length)
        try_rules(&arena, &settings, text + strlen(text) + 1);
    return 0;
}
