/* Any bytes, as an untrusted project's settings: a located error, or nothing gets looser. */
#include "fuzz.h"

#include "formats/json_lenient.h"
#include "policy/settings/expand.h"
#include "policy/settings/merge.h"
#include "policy/settings/reader.h"

#include <stdlib.h>
#include <string.h>

static const char user[] =
    "{\"tools\":{\"sandbox\":{\"enabled\":true,\"allowedPaths\":[\"/a\"]}},\"qodersbx\":{"
    "\"backend\":\"runsc\",\"denyPaths\":[\"/d\"],\"limits\":{\"pids\":50},"
    "\"network\":{\"mode\":\"none\"},\"commands\":{\"dangerous\":\"ask\",\"allow\":[\"ls\"]}}}";

const struct fuzz_seed fuzz_seeds[] = {
    FUZZ_SEED("{\"tools\":{\"sandbox\":false,\"sandboxNetworkAccess\":true}}"),
    FUZZ_SEED("{\"tools\":{\"sandbox\":\"docker\",\"sandboxAllowedPaths\":[\"~/x\",]},}"),
    FUZZ_SEED("\xef\xbb\xbf// c\r\n{\"tools\":{\"sandbox\":{\"image\":\"a:1\", /* c */ "
              "\"networkAccess\":false}},\"security\":{\"toolSandboxing\":true}}"),
    FUZZ_SEED("{\"qodersbx\":{\"denyPaths\":[\"${PWD}/*\",\"../$$\",\"~\"],\"vcs\":\"writable\"}}"),
    FUZZ_SEED("{\"qodersbx\":{\"setEnv\":{\"A\":1,\"B\":\"\\u00e9\"},\"passEnv\":[\"C\"]}}"),
    FUZZ_SEED("{\"qodersbx\":{\"limits\":{\"pids\":49,\"cpus\":1.5,\"memory\":\"1.5 GiB\","
              "\"timeout\":\"1h30m\"}}}"),
    FUZZ_SEED("{\"qodersbx\":{\"network\":{\"mode\":\"full\",\"denyDomains\":[\"*.a.test:1\"],"
              "\"publish\":[\"1:2\",3]}}}"),
    FUZZ_SEED("{\"qodersbx\":{\"commands\":{\"allow\":[\"ls\",\"rm\"],\"dangerous\":\"contain\"},"
              "\"review\":{\"url\":\"https://a.test/v1\"}}}"),
    FUZZ_SEED("\xff\xfe{\0\"\0\x3d\xd8\x00\xde\"\0:\0[\0]\0}\0"),
    {0},
};

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void require_no_looser(const struct value *values)
{
    require(values[KEY_ENABLED].number && text_equal(values[KEY_BACKEND].text, "runsc"));
    require(values[KEY_ALLOW_PATHS].items.count == 1 && !values[KEY_SET_ENV].items.count);
    require(text_equal(values[KEY_DENY_PATHS].items.items[0].value, "/d"));
    require(values[KEY_VCS].number != VCS_WRITABLE && values[KEY_NETWORK].number == NETWORK_NONE);
    require(values[KEY_PIDS].number && values[KEY_PIDS].number <= 50);
    require(values[KEY_DANGEROUS].number != DANGEROUS_CONTAIN);
    require(values[KEY_IMAGE].is_set == values[KEY_IMAGE].is_untrusted);
    EACH (command, &values[KEY_ALLOW_COMMANDS].items)
        require(text_equal(command->value, "ls"));
    EACH_KEY (id)
        require(keys[id].leeway != LEEWAY_NONE || values[id].rank < RANK_PROJECT);
}

/* Leniency must not change what strict JSON means. */
static void require_same_as_strict(struct arena *arena, const char *text, size_t length)
{
    struct error error;
    struct json_document document;
    const struct json *strict = json_parse(arena, text, length, &error);
    if (!strict)
        return;
    require(json_lenient_parse(arena, text, length, &document, &error));
    require(memcmp(document.strict, text, length) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    AUTO_ARENA struct arena arena = {0};
    struct error error;
    require_same_as_strict(&arena, (const char *)bytes, length);
    struct layer *project = layer_new(&arena, RANK_PROJECT, "project");
    if (!reader_parse(&arena, (const char *)bytes, length, project, &error)) {
        require(text_starts_with(error.text, "project: line "));
        return 0;
    }
    struct layer *merged = merge_defaults(&arena);
    struct layer *own = layer_new(&arena, RANK_USER, "user");
    require(reader_parse(&arena, user, strlen(user), own, &error));
    merge_layer(&arena, merged, own);
    struct strings left_out = {0};
    struct path_expansion expansion = {.base = "/w", .home = "/h", .is_untrusted = true};
    merge_restrict(&arena, merged, project, &left_out);
    if (!expand_layer(&arena, &expansion, project, &left_out, &error))
        return 0;
    EACH (path, &project->values[KEY_DENY_PATHS].items)
        require(*path->value == '/' && !strstr(path->value, "/../"));
    merge_layer(&arena, merged, project);
    require_no_looser(merged->values);
    return 0;
}
