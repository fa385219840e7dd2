#include "check.h"

#include "base/file.h"
#include "formats/json_lenient.h"
#include "policy/settings/merge.h"
#include "policy/settings/preset.h"
#include "policy/settings/reader.h"
#include "policy/settings/schema.h"

#include <stdlib.h>
#include <string.h>

/* The document on one line, or the error. */
static const char *reread(struct arena *arena, const char *bytes, size_t length)
{
    struct json_document document;
    struct error error;
    if (!json_lenient_parse(arena, bytes, length, &document, &error))
        return arena_copy(arena, error.text);
    AUTO_BUFFER struct buffer out = {0};
    json_write(document.root, JSON_ONE_LINE, &out);
    return text_trim(arena, buffer_text(&out));
}

#define REREAD(literal) reread(arena, literal, sizeof(literal) - 1)

TEST(lenient_json_drops_comments_and_trailing_commas)
{
    CHECK_TEXT(REREAD("\xef\xbb\xbf// a\r\n{\"a\": [1, /* , */ ], // b\r\"b\": {\"c\": 2,},}"),
               "{\"a\":[1],\"b\":{\"c\":2}}");
    CHECK_TEXT(REREAD("[\"a//b\", \"/*\", \"\\\",]\", \"\\\\\", \"*/\",]"),
               "[\"a//b\",\"/*\",\"\\\",]\",\"\\\\\",\"*/\"]");
    CHECK_TEXT(REREAD(""), "{}");
    CHECK_TEXT(REREAD(" /* nothing */\n"), "{}");
}

TEST(lenient_json_refuses_what_is_broken)
{
    CHECK_TEXT(REREAD("{\n/* open\n}"), "line 2: a comment is not closed");
    CHECK(text_starts_with(REREAD("[\n,]"), "line 2: "));
    CHECK(text_starts_with(REREAD("[1,,]"), "line 1: "));
    CHECK(text_starts_with(REREAD("/*\n\n*/{\"a\":,}"), "line 3: "));
    CHECK(text_starts_with(REREAD("{}\n\0{"), "line 2: a NUL"));
    CHECK(text_starts_with(REREAD("{} {}"), "line 1: "));
}

TEST(lenient_json_reads_utf16)
{
    const char *expected = "[\"\xc3\xa9\xf0\x9f\x98\x80\"]";
    CHECK_TEXT(REREAD("\xff\xfe[\0\"\0\xe9\0\x3d\xd8\x00\xde\"\0]\0"), expected);
    CHECK_TEXT(REREAD("\xfe\xff\0[\0\"\0\xe9\xd8\x3d\xde\x00\0\"\0]"), expected);
    CHECK_TEXT(REREAD("[\0]\0"), "[]");
    CHECK_TEXT(REREAD("\xff\xfe[\0]"), "line 1: broken UTF-16");
    CHECK_TEXT(REREAD("\xff\xfe\"\0\x3d\xd8"), "line 1: broken UTF-16");
}

TEST(lenient_json_keeps_offsets)
{
    const char *text = "\xef\xbb\xbf{ /* \xc3\xa9 */ \"a\": [1,],\n\"hooks\": {}}";
    struct json_document document;
    struct error error;
    CHECK(json_lenient_parse(arena, text, strlen(text), &document, &error));
    CHECK_TEXT(text + json_get(document.root, "hooks")->offset, "}}");
    CHECK(document.text == text && strlen(document.strict) == strlen(text));
}

static struct layer *layer_of(struct arena *arena, const char *text, enum layer_rank rank)
{
    struct layer *layer = layer_new(arena, rank, "test");
    struct error error;
    if (!reader_parse(arena, text, strlen(text), layer, &error))
        check_fail(__FILE__, __LINE__, "%s", error.text);
    return layer;
}

static const char *source_file(struct arena *arena, const char *path)
{
    const char *text = file_read(arena, path, SIZE_MAX, NULL);
    if (!text)
        check_fail(__FILE__, __LINE__, "cannot read %s; run this from the top of the tree", path);
    return text;
}

TEST(settings_example_is_valid)
{
    const char *text = source_file(arena, "config/settings.example.json");
    CHECK(layer_of(arena, text, RANK_USER)->values[KEY_TIMEOUT].number == 1800000);
}

TEST(settings_schema_file_is_current)
{
    AUTO_BUFFER struct buffer schema = {0};
    json_write(schema_build(arena), JSON_INDENTED, &schema);
    if (!text_equal(buffer_text(&schema), source_file(arena, "config/settings.schema.json")))
        check_fail(__FILE__, __LINE__, "run: qodersbx --schema >config/settings.schema.json");
    buffer_truncate(&schema, 0);
    json_write(schema_build_policy(arena), JSON_INDENTED, &schema);
    if (!text_equal(buffer_text(&schema), source_file(arena, "config/policy.schema.json")))
        check_fail(__FILE__, __LINE__, "run: qodersbx policy --schema >config/policy.schema.json");
}

/* So that a new key needs trust until someone decides otherwise, here too. */
TEST(settings_that_need_no_trust_are_these)
{
    struct strings names = {0};
    EACH_KEY (id)
        if (keys[id].leeway != LEEWAY_NONE)
            strings_add(arena, &names, strchr(keys[id].name, '.') + 1);
    CHECK_TEXT(
        strings_join(arena, &names, " "),
        "sandbox.enabled backend sandbox.image denyPaths vcs network.mode "
        "network.denyDomains limits.memory limits.cpus limits.pids limits.timeout "
        "commands.dangerous commands.allow commands.deny commands.rules mcp.tier mcp.denyTools");
}

TEST(settings_untrusted_limits_only_go_down)
{
    struct layer *merged = merge_defaults(arena);
    merge_layer(arena, merged,
                layer_of(arena,
                         "{\"qodersbx\":{\"limits\":{\"memory\":\"1g\",\"cpus\":2,\"pids\":9}}}",
                         RANK_USER));
    struct layer *project = layer_of(arena,
                                     "{\"qodersbx\":{\"limits\":{\"memory\":\"none\",\"cpus\":0.5,"
                                     "\"pids\":10,\"timeout\":3}}}",
                                     RANK_PROJECT);
    struct strings left_out = {0};
    merge_restrict(arena, merged, project, &left_out);
    merge_layer(arena, merged, project);
    CHECK(merged->values[KEY_MEMORY].number == 1 << 30 && merged->values[KEY_PIDS].number == 9);
    CHECK(merged->values[KEY_CPUS].number == 500 && merged->values[KEY_TIMEOUT].number == 3000);
    CHECK_TEXT(strings_join(arena, &left_out, " "), "qodersbx.limits.memory qodersbx.limits.pids");
}

TEST(presets_are_valid_and_agents_are_found_by_program)
{
    CHECK(setenv("QODER_CONFIG_DIR", "/nonexistent", 1) == 0);
    struct strings names = preset_names(arena);
    struct preset preset = {0};
    struct error error;
    CHECK_TEXT(
        strings_join(arena, &names, " "),
        "aws cargo claude codex docker gemini git-ssh "
        "github go gpg gradle homebrew maven npm opencode pip playwright pre-commit qoder uv");
    EACH (name, &names) {
        CHECK(preset_load(arena, *name, &preset, &error) && preset.description);
        CHECK(!preset.program || (preset.install && preset.login_variables.count));
    }
    CHECK(preset_find_agent(arena, "/usr/local/bin/qodercli", &preset, &error));
    CHECK_TEXT(preset.name, "qoder");
    CHECK(preset_find_agent(arena, "qoder", &preset, &error));
    CHECK_TEXT(preset.program, "qodercli");
    CHECK(!preset_find_agent(arena, "npm", &preset, &error) && error.code == ENOENT);
    CHECK(strstr(error.text, "claude, codex, gemini, opencode, qoder"));
    CHECK(unsetenv("QODER_CONFIG_DIR") == 0);
}
