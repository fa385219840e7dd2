#include "base/process.h"
#include "front/agents/hook_status.h"
#include "front/cli/cmd_plan.h"
#include "front/cli/cmd_policy.h"
#include "front/cli/options.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "front/doctor/doctor.h"
#include "policy/managed/bounds.h"

#include <stdio.h>

/* The first usable backend of those that a run may take, or NULL. */
static const char *find_chosen(struct arena *arena, const struct settings *settings,
                               const struct json *reports)
{
    for (const struct runtime *const *each = runtime_candidates(arena, settings); *each; each++)
        JSON_EACH (report, reports)
            if (text_equal(json_get_text(report, "name"), (*each)->name) &&
                json_is_true(json_get(report, "usable")))
                return (*each)->name;
    return NULL;
}

static size_t count_proofs(const struct json *report, bool held)
{
    size_t count = 0;
    JSON_EACH (proof, json_get(report, "proofs"))
        count += json_is_true(json_get(proof, "held")) == held;
    return count;
}

static void print_backend(struct arena *arena, const struct json *report)
{
    const char *name = json_get_text(report, "name");
    const char *state = json_is_true(json_get(report, "usable")) ? "usable" : "not usable";
    struct strings lines = text_split(arena, json_get_text(report, "detail"), "\n");
    EACH (line, &lines) {
        printf("%-7s %-12s%s\n", name, state, line_printable(arena, *line));
        name = state = "";
    }
}

static void print_proofs(struct arena *arena, const struct json *report, bool in_full)
{
    size_t held = count_proofs(report, true);
    size_t total = held + count_proofs(report, false);
    if (total)
        printf("\n%s: %zu of %zu proofs held\n", json_get_text(report, "name"), held, total);
    JSON_EACH (proof, json_get(report, "proofs")) {
        if (!json_is_true(json_get(proof, "held")))
            printf("  FAILED  %s\n          %s\n", json_get_text(proof, "claim"),
                   line_printable(arena, json_get_text(proof, "detail")));
        else if (in_full)
            printf("  held    %s\n", json_get_text(proof, "claim"));
    }
}

static void print_table(struct arena *arena, const struct settings *settings,
                        const struct json *reports, const char *chosen, const char *refusal)
{
    JSON_EACH (report, reports)
        print_backend(arena, report);
    JSON_EACH (report, reports)
        print_proofs(arena, report, text_equal(json_get_text(report, "name"), chosen));
    struct error error;
    if (settings->managed.count)
        putchar('\n');
    cmd_policy_print(arena, settings, false);
    if (refusal) {
        printf("\nA run here is %s.\n", line_printable(arena, refusal));
    } else if (chosen) {
        printf("\nA run here uses %s.\n", settings->enabled ? chosen : "no sandbox");
    } else if (settings->backend.value) {
        printf("\nA run here fails: it must use %s (%s).\n", settings->backend.value,
               line_printable(arena, settings->backend.origin));
    } else {
        runtime_none_works(settings, &error);
        printf("\nA run here fails: %s.\n", line_printable(arena, error.text));
    }
}

/* For each agent that has the hook, or is on PATH. */
static struct json *examine_hooks(struct arena *arena, const struct settings *settings)
{
    struct json *hooks = json_new(arena, JSON_ARRAY);
    for (const struct hook_protocol *each = hook_protocol_list; each->name; each++) {
        bool is_installed = hook_status_is_installed(arena, each);
        if (!is_installed && !process_find(arena, each->program, &settings->writable))
            continue;
        struct hook_status status = hook_status_find(arena, each, settings);
        struct json *hook = json_put_object(arena, hooks, NULL);
        json_put_text(arena, hook, "agent", each->name);
        json_put_bool(arena, hook, "installed", is_installed);
        json_put_bool(arena, hook, "inForce", !status.reasons.count);
        json_put(hook, "reasons", json_new_strings(arena, &status.reasons));
        json_put(hook, "notes", json_new_strings(arena, &status.notes));
    }
    return hooks;
}

static bool has_lapsed(const struct json *hook)
{
    return json_is_true(json_get(hook, "installed")) && !json_is_true(json_get(hook, "inForce"));
}

static void print_hook(struct arena *arena, const struct json *hook)
{
    const char *agent = json_get_text(hook, "agent");
    bool is_in_force = json_is_true(json_get(hook, "inForce"));
    if (!is_in_force && !has_lapsed(hook)) {
        printf("%s has no hook; `qodersbx hook %s --install` adds one.\n", agent, agent);
        return;
    }
    printf("The %s hook is %s here.\n", agent, is_in_force ? "in force" : "not in force");
    JSON_EACH (reason, json_get(hook, "reasons"))
        printf("  %s\n", line_printable(arena, reason->text));
    JSON_EACH (note, json_get(hook, "notes"))
        printf("  note: %s\n", line_printable(arena, note->text));
}

/* The setting's origin does not tell, since QODER_SANDBOX overrides the option. */
static bool option_names_backend(char **arguments, const struct setting *backend)
{
    for (; backend->value && *arguments; arguments++)
        if (text_equal(text_equal(*arguments, "--backend") ? arguments[1]
                                                           : text_after(*arguments, "--backend="),
                       backend->value))
            return true;
    return text_equal(backend->origin, "--backend");
}

static int run(struct arena *arena, char **arguments)
{
    bool verify = false;
    bool as_json = false;
    const struct own_option own[] = {
        {.name = "--verify", .present = &verify}, {.name = "--json", .present = &as_json}, {0}};
    struct invocation invocation;
    struct error error;
    bool ready = options_read_as(arena, arguments, own, OPTIONS_AMONG_WORDS | OPTIONS_ANY_FOLDER,
                                 &invocation, &error);
    if (ready && (invocation.words.count || invocation.script))
        ready = error_set(&error, "doctor takes no command; name a backend with --backend");
    if (!ready)
        return say_error(&error);
    /* A backend that a settings file names may be the broken one, so the others are shown too. */
    const struct settings *settings = &invocation.settings;
    bool only_one = option_names_backend(arguments, &settings->backend);
    struct json *reports =
        doctor_examine(arena, only_one ? runtime_candidates(arena, settings) : runtime_list,
                       settings, verify, &error);
    if (!reports)
        return say_error(&error);
    struct plan plan;
    bool is_refused = settings->managed.count && !cmd_plan_build(arena, settings, &plan, &error) &&
                      error.code == BOUNDS_REFUSAL;
    const char *refusal = is_refused ? arena_copy(arena, error.text) : NULL;
    const char *chosen = refusal ? NULL : find_chosen(arena, settings, reports);
    struct json *hooks = examine_hooks(arena, settings);
    if (as_json) {
        struct json *document = json_new(arena, JSON_OBJECT);
        json_put(document, "backends", reports);
        json_put_text(arena, document, "chosen", settings->enabled ? chosen : NULL);
        json_put(document, "hooks", hooks);
        json_put(document, "policy", cmd_policy_json(arena, settings));
        json_put_text(arena, document, "refusal", refusal);
        subcommand_print_json(document, JSON_INDENTED);
    } else {
        print_table(arena, settings, reports, chosen, refusal);
        JSON_EACH (hook, hooks)
            print_hook(arena, hook);
    }
    if (!settings->enabled && !refusal)
        event_warning("the sandbox is off (%s): commands run on the host, where nothing holds",
                      settings->enabled_origin);
    bool is_well = chosen && (settings->enabled || !verify);
    JSON_EACH (report, reports)
        is_well = is_well && !count_proofs(report, false);
    JSON_EACH (hook, hooks)
        is_well = is_well && !(verify && has_lapsed(hook));
    return is_well ? 0 : 1;
}

const struct subcommand cmd_doctor = {
    .name = "doctor",
    .usage = "[OPTION...] [--verify] [--json]",
    .summary = "Show which backends and hooks work here, and how to mend them",
    .details = "  --verify  Also try the boundary from inside each sandbox, with these options\n"
               "  --json    As JSON\n",
    .run = run,
};
