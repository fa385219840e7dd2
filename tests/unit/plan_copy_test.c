/* The plan of a workspace whose files are a copy, kept in the state folder. */
#include "base/file.h"
#include "base/state.h"
#include "check.h"
#include "policy/gate/exposure.h"
#include "policy/plan/review.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct copy_case {
    struct arena *arena;
    const char *root;
    struct settings settings;
    struct plan_target target;
    struct plan plan;
};

static const char *put(struct copy_case *test, const char *folder, const char *name,
                       const char *text)
{
    const char *path = path_join(test->arena, folder, name);
    struct error error;
    CHECK(file_make_folders(path_parent(test->arena, path), 0700, &error));
    file_replace_cache(path, text, strlen(text));
    return path;
}

static const char *original(struct copy_case *test, const char *name)
{
    return path_join(test->arena, test->settings.workspace.identity, name);
}

static const char *copied(struct copy_case *test, const char *name)
{
    return path_join(test->arena, test->settings.workspace.files, name);
}

static const char *inside(struct copy_case *test, const char *name)
{
    return path_join(test->arena, test->settings.workspace.inside, name);
}

/* Only the copy has the file. */
static void add(struct copy_case *test, const char *name, const char *text)
{
    put(test, test->settings.workspace.files, name, text);
}

static void ask(struct copy_case *test, struct setting_list *list, const char *path)
{
    PUSH(test->arena, list, (struct setting){path, "the test"});
}

static void build(struct copy_case *test)
{
    struct error error = {0};
    plan_build(test->arena, &test->settings, &test->target, &test->plan, &error);
    CHECK_TEXT(error.text, "");
}

static const char *access_to(struct copy_case *test, const char *name)
{
    return plan_access_name(plan_mount_of(&test->plan, inside(test, name))->access);
}

static void check_original_is_not_shown(struct copy_case *test)
{
    EACH (mount, &test->plan.mounts)
        CHECK(mount->kind != MOUNT_BIND || !path_within(mount->source, original(test, "")));
    const struct mount *mount = plan_mount_of(&test->plan, original(test, "own"));
    CHECK(!mount || mount->kind != MOUNT_BIND || text_equal(mount->source, copied(test, "")));
}

static void run_case(struct arena *arena, void (*body)(struct copy_case *test), const char *shown,
                     struct plan_target target)
{
    char pattern[] = "/tmp/qodersbx-copy-XXXXXX";
    CHECK(mkdtemp(pattern));
    struct copy_case test = {.arena = arena, .root = path_real(arena, pattern), .target = target};
    struct settings *settings = &test.settings;
    settings->home = path_join(arena, test.root, "home");
    setenv("HOME", settings->home, 1);
    setenv("XDG_STATE_HOME", path_join(arena, test.root, "state"), 1);
    settings->folder = path_join(arena, settings->home, "code/shop");
    settings->workspace =
        (struct workspace){settings->folder, path_join(arena, state_folder(arena), "tasks/1"),
                           shown ? shown : settings->folder};
    strings_add(arena, &settings->writable, settings->folder);
    put(&test, settings->folder, "own", "");
    add(&test, "src/main.c", "");
    body(&test);
    struct error error;
    CHECK(file_remove_tree(AT_FDCWD, test.root, &error));
}

/* At the identity's path and at another, on the host's root and on an image's. */
static void in_each_layout(struct arena *arena, void (*body)(struct copy_case *test))
{
    static const char *const names[] = {"HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "PATH"};
    struct strings before = strings_from_vector(arena, environ);
    unsetenv("XDG_CONFIG_HOME");
    for (int i = 0; i < 4; i++)
        run_case(arena, body, i % 2 ? "/shown/here" : NULL,
                 i / 2 ? (struct plan_target){.backend = "docker", .root = ROOT_IMAGE}
                       : (struct plan_target){.backend = "native", .root = ROOT_HOST});
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = strings_lookup(&before, names[i]);
        CHECK((value ? setenv(names[i], value, 1) : unsetenv(names[i])) == 0);
    }
}

#define COPY_TEST(name)                       \
    static void name(struct copy_case *test); \
    TEST(plan_copy_##name)                    \
    {                                         \
        in_each_layout(arena, name);          \
    }                                         \
    static void name(struct copy_case *test)

COPY_TEST(stands_in_for_the_users_folder)
{
    put(test, original(test, ""), "tools/bin/tool", "");
    add(test, "tools/bin/tool", "");
    setenv("PATH", original(test, "tools/bin"), 1);
    test->settings.folder = original(test, "src");
    build(test);
    const struct mount *mount = plan_mount_of(&test->plan, inside(test, "tools/bin/tool"));
    CHECK_TEXT(mount->path, inside(test, ""));
    CHECK_TEXT(mount->source, copied(test, ""));
    CHECK(mount->access == ACCESS_READ_WRITE);
    check_original_is_not_shown(test);
    CHECK_TEXT(test->plan.folder, inside(test, "src"));
    CHECK_TEXT(
        plan_mount_of(&test->plan, PLAN_HOME)->source,
        path_join(test->arena, state_workspace_folder(test->arena, original(test, "")), "home"));
    const char *prompt = plan_prompt(test->arena, &test->plan);
    CHECK(strstr(prompt, inside(test, "")) && !strstr(prompt, copied(test, "")));

    test->settings.folder = original(test, "not-copied");
    build(test);
    CHECK_TEXT(test->plan.folder, inside(test, ""));
}

COPY_TEST(is_all_that_a_grant_of_a_parent_shows)
{
    add(test, ".env", "A=1");
    ask(test, &test->settings.allow_paths, test->root);
    build(test);
    check_original_is_not_shown(test);
    CHECK(plan_mount_of(&test->plan, copied(test, ".env"))->kind == MOUNT_COVER);
    CHECK_TEXT(access_to(test, ".env"), "hidden");
    CHECK_TEXT(access_to(test, "src"), "read-write");
}

COPY_TEST(has_its_own_guards)
{
    add(test, "deep/.env", "A=1");
    add(test, ".vscode/tasks.json", "");
    add(test, "lib/.git/config", "[core]\nhooksPath = ../hooks\n");
    add(test, "hooks/pre-commit", "");
    add(test, "conf/a", "A=1");
    add(test, "conf/b", "A=1");
    CHECK(symlink(original(test, "conf/a"), copied(test, ".env.a")) == 0);
    CHECK(symlink(inside(test, "conf/b"), copied(test, ".env.b")) == 0);
    put(test, original(test, ""), ".envrc", "");
    build(test);
    CHECK_TEXT(access_to(test, "deep/.env"), "hidden");
    CHECK_TEXT(access_to(test, "conf/a"), "hidden");
    CHECK_TEXT(access_to(test, "conf/b"), "hidden");
    CHECK_TEXT(access_to(test, ".vscode"), "read-only");
    CHECK_TEXT(access_to(test, "lib/.git"), "read-only");
    CHECK_TEXT(access_to(test, "hooks"), "read-only");
    CHECK_TEXT(access_to(test, ".envrc"), "read-write");
    CHECK_TEXT(plan_mount_of(&test->plan, inside(test, ".vscode"))->source,
               copied(test, ".vscode"));
    check_original_is_not_shown(test);
}

COPY_TEST(takes_the_settings_paths)
{
    static const char *const names[] = {"plans/q3",  "a/b/x.sql", "reports/r", "linked/l",
                                        "docs/d.md", ".env",      ".idea/i",   "Notes"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        add(test, names[i], "text");
    struct settings *settings = &test->settings;
    const char *link = path_join(test->arena, settings->home, "link");
    CHECK(symlink("code/shop", link) == 0);
    ask(test, &settings->deny_paths, original(test, "plans"));
    ask(test, &settings->deny_paths, original(test, "**/*.sql"));
    ask(test, &settings->deny_paths, path_join(test->arena, settings->home, "c*/*/reports"));
    ask(test, &settings->deny_paths, path_join(test->arena, link, "linked"));
    ask(test, &settings->deny_paths, path_join(test->arena, test->root, "state"));
    ask(test, &settings->deny_paths, original(test, "notes"));
    ask(test, &settings->read_paths, original(test, "docs"));
    ask(test, &settings->unhide_paths, original(test, ".env"));
    ask(test, &settings->allow_paths, original(test, ".idea"));
    build(test);
    for (size_t i = 0; i < 4; i++)
        CHECK_TEXT(access_to(test, names[i]), "hidden");
    CHECK_TEXT(access_to(test, "docs"), "read-only");
    CHECK_TEXT(access_to(test, ".env"), "read-write");
    CHECK_TEXT(access_to(test, ".idea"), "read-write");
    CHECK(test->plan.warnings.count == 1 &&
          strstr(test->plan.warnings.items[0], "match \"Notes\""));
    check_original_is_not_shown(test);

    struct error error;
    ask(test, &settings->deny_paths, path_parent(test->arena, original(test, "")));
    CHECK(!plan_build(test->arena, settings, &test->target, &test->plan, &error));
    CHECK(strstr(error.text, "the workspace lies in it"));
}

COPY_TEST(is_explained_by_the_users_paths)
{
    add(test, ".env", "A=1");
    add(test, "plans/q3", "");
    ask(test, &test->settings.deny_paths, original(test, "plans"));
    build(test);
    struct plan_answer answer = plan_why_path(test->arena, &test->plan, original(test, ".env"));
    CHECK_TEXT(answer.remedy, arena_format(test->arena, "--unhide %s", original(test, ".env")));
    answer = plan_why_path(test->arena, &test->plan, original(test, "plans/q3"));
    CHECK_TEXT(answer.reason, "denied by the test");
    answer = plan_why_path(test->arena, &test->plan, original(test, "src/main.c"));
    CHECK_TEXT(answer.verdict, "read-write");
}

COPY_TEST(leaves_what_the_users_folder_holds_back)
{
    struct workspace copy = test->settings.workspace;
    struct error error;
    put(test, copy.identity, ".npmrc", "_authToken=x\n");
    put(test, copy.identity, "sub/.npmrc", "_authToken=x\n");
    test->settings.workspace = workspace_at(copy.identity);
    build(test);
    CHECK(plan_prepare(test->arena, &test->plan, &error));

    /* These would not be hidden now, had they not been before. */
    put(test, copy.identity, "sub/.npmrc", "");
    put(test, copy.files, ".npmrc", "");
    test->settings.workspace = copy;
    build(test);
    CHECK_TEXT(access_to(test, ".npmrc"), "hidden");
    CHECK(plan_prepare(test->arena, &test->plan, &error));
    CHECK(access(state_workspace_folder(test->arena, copy.files), F_OK) < 0);

    test->settings.workspace = workspace_at(copy.identity);
    build(test);
    CHECK_TEXT(access_to(test, "sub/.npmrc"), "hidden");
}

COPY_TEST(is_what_the_review_looks_at)
{
    test->settings.vcs = VCS_WRITABLE;
    add(test, ".git/config",
        arena_format(test->arena, "[include]\npath = %s\n", original(test, "more")));
    build(test);
    add(test, "more", "");
    add(test, "src/.envrc", "");
    put(test, original(test, ""), "more", "");
    struct review review = {.arena = test->arena, .plan = &test->plan};
    set_aside_review(&review);
    struct walk_rules rules = scan_rules(&test->settings.workspace);
    struct walk_result now = walk_tree(test->arena, &rules, NULL, -1);
    struct scan_marks marks = scan_mark(test->arena, &now);
    review_compare(&review, &test->plan.notes->scan->marks, &marks);
    CHECK(review.lines.count == 2);
    CHECK(text_starts_with(review.lines.items[0], "more would redirect"));
    CHECK(text_starts_with(review.lines.items[1], "src/.envrc appeared"));
    CHECK(access(copied(test, "more"), F_OK) < 0 && access(original(test, "more"), F_OK) == 0);
}

static struct verdict judge_inside(struct copy_case *test, const char *script)
{
    struct judge_context context = {.workspace = inside(test, ""),
                                    .folder = test->plan.folder,
                                    .home = test->settings.home,
                                    .environment = &test->plan.environment};
    PUSH(test->arena, &context.aliases, (struct judge_alias){inside(test, ""), copied(test, "")});
    struct verdict verdict;
    judge_script(test->arena, &context, SHELL_BASH, script, strlen(script), &verdict);
    return verdict;
}

COPY_TEST(is_what_a_command_puts_at_risk)
{
    build(test);
    struct verdict verdict = judge_inside(test, "rm -rf \"$PWD\"");
    struct exposure exposure = exposure_assess(test->arena, &test->plan, &verdict);
    CHECK_TEXT(exposure.gap, NULL);
    CHECK(strings_contain(&exposure.at_risk, copied(test, "")));

    verdict = judge_inside(test, "echo > src/main.c");
    struct strings files = exposure_files(test->arena, &test->settings.workspace, &verdict, false);
    CHECK(verdict.destroys_workspace_files && files.count == 1);
    CHECK_TEXT(files.items[0], copied(test, "src/main.c"));
    CHECK(!judge_inside(test, "echo > own").destroys_workspace_files);
}
