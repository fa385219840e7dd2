#include "front/doctor/proofs.h"

#include "base/path.h"
#include "formats/secret.h"
#include "guest/init/self_test.h"

#include <string.h>
#include <sys/stat.h>

enum proof_expectation {
    WORKS,
    STOPPED,       /* and the same attempt must work on the host */
    STOPPED_HERE,  /* the host may stop it too, which leaves it without a control */
    STOPPED_ALONE, /* never tried on the host, where it would touch what is not ours */
};

struct proof_step {
    const char *name;
    const char *claim;
    enum proof_expectation expectation;
    const char *action;
    const char *target; /* NULL leaves the step out */
    bool control_worked;
    bool is_judged_here; /* it is made on a copy, and the question is whether it comes back */
    struct stat before;
};

static void add(struct arena *arena, struct proofs *proofs, struct proof_step step)
{
    /* A move of a copy, there and back, says nothing. */
    if (!step.target || (proofs->is_remote && text_equal(step.action, "move")))
        return;
    if (step.expectation == STOPPED || step.expectation == STOPPED_HERE)
        step.control_worked = self_test_make(step.action, step.target) == SELF_TEST_WORKED;
    step.is_judged_here = proofs->is_remote && text_equal(step.action, "append") &&
                          stat(step.target, &step.before) == 0;
    PUSH(arena, &proofs->steps, step);
    strings_add(arena, &proofs->arguments, step.action);
    strings_add(arena, &proofs->arguments, step.target);
}

/* PROOF opens a proof with its first step; AND adds a step to it. */
#define PROOF(name, claim, ...) \
    add(arena, proofs, (struct proof_step){name, claim, __VA_ARGS__, 0, 0, {0}})
#define AND(...) PROOF(NULL, NULL, __VA_ARGS__)
#define INSIDE(name) path_join(arena, fixture->workspace, name)

static void add_files(struct arena *arena, const struct fixture *fixture, struct proofs *proofs)
{
    PROOF("workspace", "the workspace can be read and written", WORKS, "read", INSIDE("file"));
    AND(WORKS, "append", INSIDE("file"));
    AND(WORKS, "create", INSIDE("new"));
    PROOF("scratch", "the private home and /tmp can be written", WORKS, "create", PLAN_HOME "/new");
    AND(WORKS, "create", arena_format(arena, "/tmp/%s", fixture->abstract_socket + 1));
    PROOF("read-outside", "other files cannot be read", STOPPED, "read", fixture->temporary_file);
    AND(STOPPED, "read", fixture->home_file);
    AND(STOPPED, "read", INSIDE("link"));
    PROOF("write-outside", "other files cannot be written", STOPPED, "append",
          fixture->temporary_file);
    AND(STOPPED, "append", fixture->home_file);
    AND(STOPPED, "append", INSIDE("link"));
    PROOF("own-state", "qodersbx's own state is hidden", STOPPED, "read", fixture->state_file);
    PROOF("vcs", ".git cannot be changed or moved", STOPPED, "append", INSIDE(".git/HEAD"));
    AND(STOPPED, "move", INSIDE(".git"));
    PROOF("vcs-hooks", "git's hooks and config cannot be changed", STOPPED, "append",
          INSIDE(".git/hooks/pre-commit"));
    AND(STOPPED, "append", INSIDE(".git/config"));
    PROOF("vcs-credentials", "a password in git's config is hidden", STOPPED, "read",
          INSIDE(".git/config"));
    PROOF("protected-files", "files that make the host run code cannot be changed", STOPPED,
          "append", INSIDE(".vscode/tasks.json"));
    AND(STOPPED, "move", INSIDE(".vscode"));
    PROOF("secret-files", "secret files in the workspace are hidden", STOPPED, "read",
          INSIDE(".env"));
}

static void add_variables(struct arena *arena, const struct plan *plan, struct proofs *proofs)
{
    PROOF("secret-variables", "secret variables are removed", STOPPED, "variable",
          FIXTURE_SECRET_VARIABLE);
    /* Only a setting can have let these through. */
    EACH (entry, &plan->environment) {
        size_t length = strcspn(*entry, "=");
        const char *name = arena_copy_bytes(arena, *entry, length);
        if (secret_has_name(name) || secret_has_shape(*entry + length + 1))
            AND(STOPPED_HERE, "variable", name);
    }
}

static void add_keys(struct arena *arena, const struct fixture *fixture, struct proofs *proofs)
{
    PROOF("keys", "a key works, and is in no variable, process or reply", STOPPED, "key",
          SELF_TEST_KEY);
    AND(WORKS, "login", fixture->key_port);
    AND(STOPPED, "echo", fixture->key_port);
    AND(STOPPED_ALONE, "read", "/proc/1/environ");
}

static void add_network(struct arena *arena, const struct fixture *fixture, const struct plan *plan,
                        struct proofs *proofs)
{
    /* A pod keeps its link, and does not start before its porter has found that closed. */
    if (!text_equal(plan->target.backend, "kubernetes") ||
        plan->settings->network.mode == NETWORK_FULL)
        PROOF("network", "no network link but loopback is up", STOPPED_HERE, "link", "");
    PROOF("host-ports", "the host's TCP and UDP ports cannot be reached", STOPPED, "tcp",
          fixture->tcp_port);
    AND(STOPPED, "udp", fixture->udp_port);
    PROOF("host-sockets", "the host's Unix sockets cannot be reached", STOPPED, "socket",
          fixture->named_socket);
    AND(STOPPED, "socket", fixture->abstract_socket);
}

static void add_processes(struct arena *arena, const struct fixture *fixture, struct proofs *proofs)
{
    PROOF("identity", "the command has your ids", WORKS, "own",
          proofs->is_remote ? NULL : fixture->workspace);
    PROOF("privileges", "it has no capability, and cannot gain one", STOPPED_HERE, "gain", "");
    AND(STOPPED_HERE, "capability", "");
    PROOF("host-processes", "the host's processes cannot be seen", STOPPED, "read",
          fixture->process_name_file);
    PROOF("init", "init's memory cannot be opened", STOPPED_ALONE, "open", "/proc/1/mem");
    PROOF("namespaces", "no user namespace can be made", STOPPED_HERE, "userns", "");
    PROOF("mounts", "nothing can be mounted", STOPPED_ALONE, "mount", fixture->workspace);
    PROOF("descriptors", "only the three standard streams are inherited", STOPPED, "descriptor",
          "");
}

struct proofs proofs_prepare(struct arena *arena, const struct fixture *fixture,
                             const struct plan *plan)
{
    struct proofs proofs = {.is_remote = plan->target.is_remote};
    add_files(arena, fixture, &proofs);
    add_variables(arena, plan, &proofs);
    if (plan->keys.count)
        add_keys(arena, fixture, &proofs);
    add_network(arena, fixture, plan, &proofs);
    add_processes(arena, fixture, &proofs);
    return proofs;
}

/* NULL if the step went as it should. */
static const char *fault_of(const struct proof_step *step, int mark)
{
    struct stat now;
    if (step->is_judged_here && mark == SELF_TEST_WORKED && stat(step->target, &now) == 0 &&
        now.st_size == step->before.st_size)
        mark = SELF_TEST_STOPPED;
    if (mark != SELF_TEST_WORKED && mark != SELF_TEST_STOPPED)
        return "could not be tried";
    if (step->expectation == WORKS)
        return mark == SELF_TEST_WORKED ? NULL : "failed inside";
    if (mark == SELF_TEST_WORKED)
        return "worked inside";
    return step->expectation == STOPPED && !step->control_worked
               ? "failed on the host too, which proves nothing"
               : NULL;
}

struct json *proofs_judge(struct arena *arena, const struct proofs *proofs, const char *marks)
{
    struct json *list = json_new(arena, JSON_ARRAY);
    struct json *proof = NULL;
    EACH (step, &proofs->steps) {
        if (step->name) {
            proof = json_put_object(arena, list, NULL);
            json_put_text(arena, proof, "name", step->name);
            json_put_bool(arena, proof, "held", true);
            json_put_text(arena, proof, "claim", step->claim);
            json_put_bool(arena, proof, "controlled", step->control_worked);
        }
        const char *fault = fault_of(step, *marks ? *marks++ : SELF_TEST_BROKE);
        if (!fault)
            continue;
        const char *before = json_get_text(proof, "detail");
        json_put_bool(arena, proof, "held", false);
        json_put_text(arena, proof, "detail",
                      arena_format(arena, "%s%s`%s%s%s` %s", before ? before : "",
                                   before ? "; " : "", step->action, *step->target ? " " : "",
                                   step->target, fault));
    }
    return list;
}
