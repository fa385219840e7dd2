#include "base/buffer.h"
#include "check.h"
#include "formats/gitconfig.h"
#include "formats/scrub.h"
#include "formats/secret.h"
#include "formats/table.h"
#include "policy/plan/names.h"
#include "policy/plan/plan.h"

#include <stdlib.h>
#include <string.h>

TEST(plan_secret_names_go_by_whole_words)
{
    struct strings secret = text_split(
        arena,
        "MYSQL_PWD PGPASSWORD GITHUB_TOKEN AWS_SECRET_ACCESS_KEY OPENAI_API_KEY db_pass apiKey "
        "npm_config__authToken SENTRY_DSN API_KEY2 TOKEN",
        " ");
    struct strings plain = text_split(arena,
                                      "GIT_AUTHOR_NAME TOKENIZERS_PARALLELISM SSL_CERT_FILE PWD "
                                      "PATH KEYBOARD MONKEY PASSENGER_ENV "
                                      "MAX_THINKING_TOKENS XDG_SESSION_TYPE COMPASS",
                                      " ");
    EACH (name, &secret)
        CHECK_TEXT(secret_has_name(*name) ? *name : "kept", *name);
    EACH (name, &plain)
        CHECK_TEXT(secret_has_name(*name) ? "removed" : *name, *name);
}

TEST(plan_secret_shapes)
{
    const char *filler = "0123456789abcdefghijklmnopqrstuvwxyz";
    CHECK(secret_has_shape("pg://u:pw@h/d"));
    CHECK(secret_has_shape("https://a.example/x redis://:pw@h"));
    CHECK(secret_has_shape("-----BEGIN RSA PRIVATE KEY-----\nabc"));
    CHECK(secret_has_shape("Bearer eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln"));
    CHECK(secret_has_shape("Server=h;Password=x"));
    CHECK(secret_has_shape(arena_format(arena, "ghp_%s", filler)));
    CHECK(secret_has_shape(arena_format(arena, "https://ghp_%s@example.org", filler)));
    CHECK(!secret_has_shape(arena_format(arena, "/home/sk-%s/bin", filler)));
    CHECK(!secret_has_shape(arena_format(arena, "task-%s", filler)));
    CHECK(!secret_has_shape("ssh://git@example.org:22/a@b"));
    CHECK(!secret_has_shape("http://localhost:8080/user@host"));
    CHECK(!secret_has_shape("-----BEGIN PUBLIC KEY-----"));
}

TEST(plan_table_patterns_and_paths)
{
    CHECK(table_matches("*a*b", "xaayab") && table_matches("a*", "a") && table_matches("*", ""));
    CHECK(!table_matches("*a*b", "xaaybc") && !table_matches("a", "ab") &&
          !table_matches("ab", "a"));
    unsetenv("PLAN_TEST");
    CHECK_TEXT(table_path(arena, "/h", "${PLAN_TEST:-~/.c}/bin"), "/h/.c/bin");
    CHECK(!table_path(arena, "/h", "$PLAN_TEST/bus"));
    setenv("PLAN_TEST", "/x/", 1);
    CHECK_TEXT(table_path(arena, "/h", "${PLAN_TEST:-~/.c}"), "/x");
    CHECK_TEXT(table_path(arena, "/h", "$PLAN_TEST/bus"), "/x/bus");
    unsetenv("PLAN_TEST");
}

TEST(plan_workspace_names)
{
    CHECK(names_find("", ".env.production").kind == NAME_SECRET);
    CHECK(names_find("", ".env.local.example").kind == NAME_TEMPLATE);
    CHECK(names_find("", ".envrc").kind == NAME_PROTECTED);
    CHECK(names_find("", ".environment").kind == NAME_PLAIN);
    CHECK(names_find(".ssh", "id_rsa.pub").kind == NAME_TEMPLATE);
    CHECK(names_find(".kube", "config").kind == NAME_SECRET);
    CHECK(names_find("src", "config").kind == NAME_PLAIN);
    CHECK(names_find("", "").kind == NAME_PLAIN);
}

TEST(plan_gitconfig_is_read_as_git_reads_it)
{
    struct gitconfig config = gitconfig_parse(
        arena, "\xef\xbb\xbf# note\n[User]\r\n  Name = \" A \\\"B\\\"\" C ; note\r\n"
               "[remote \"Or\\\"igin\"] url = a\\\nb\n[core]\nbare\n?junk\neol = cr\neol = lf");
    CHECK_TEXT(gitconfig_get(&config, "user.name"), " A \"B\" C");
    CHECK_TEXT(gitconfig_get(&config, "remote.Or\"igin.url"), "ab");
    CHECK_TEXT(gitconfig_get(&config, "core.bare"), "true");
    CHECK_TEXT(gitconfig_get(&config, "core.eol"), "lf");
}

TEST(plan_scrub_removes_credentials_and_nothing_else)
{
    const char *plain =
        "[remote \"o\"]\n\turl = ssh://git@h/r\n[branch \"fix-token\"]\n\tremote = o\n"
        "[user]\n\tsigningKey = ABC\n";
    CHECK(scrub_config(arena, plain) == plain);
    const char *clean = scrub_config(
        arena, "[remote \"o\"]\n\turl = https://u:LEAK@h/r\n\tpushurl = HTTPS://LEAK@h/r\n"
               "[url \"https://LEAK@h/\"]\n\tinsteadOf = h:\n"
               "[http] extraHeader = X: \\\nLEAK\n\tsslVerify = true\n"
               "[Credential \"https://h\"]\n\thelper = !echo LEAK\n"
               "[github]\n\ttoken = LEAK\n# url = https://u:LEAK@h\n");
    CHECK_TEXT(strchr(clean, '\n') + 1,
               "[remote \"o\"]\n\turl = https://h/r\n\tpushurl = HTTPS://h/r\n"
               "[url \"https://h/\"]\n\tinsteadOf = h:\n[http]\n\tsslVerify = true\n"
               "[github]\n# url = https://h\n");
}

TEST(plan_user_gets_one_entry)
{
    struct plan plan = {.user = {.uid = 1000, .gid = 50, .name = "ann"}};
    CHECK_TEXT(
        plan_passwd(arena, &plan, "root:x:0:0::/root:/bin/sh\nnode:x:1000:1::/:\nann:x:7:7::/:"),
        "ann:x:1000:50:ann:" PLAN_HOME ":/bin/sh\nroot:x:0:0::/root:/bin/sh\n");
    CHECK_TEXT(plan_group(arena, &plan, "staff:x:50:\n"), "staff:x:50:\n");
    CHECK_TEXT(plan_group(arena, &plan, "ann:x:500:"), "ann:x:500:\ngroup50:x:50:\n");
    CHECK_TEXT(plan_group(arena, &plan, ""), "ann:x:50:\n");
}
