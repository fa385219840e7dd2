#include "run/admission.h"

#include "base/clock.h"
#include "base/line.h"
#include "base/stalled.h"
#include "policy/gate/describe.h"
#include "policy/gate/gate.h"
#include "policy/plan/inside_path.h"
#include "run/audit/session_changes.h"

#include <string.h>
#include <sys/stat.h>

enum { SHOWN_LINES = 20, SHOWN_BYTES = 600 };

static struct judge_context make_context(struct arena *arena, const struct gate_request *request)
{
    const struct settings *settings = request->settings;
    bool for_host = gate_is_for_host(request);
    struct strings *environment = arena_alloc(arena, sizeof *environment);
    *environment = for_host ? strings_from_vector(arena, environ) : request->plan->environment;
    struct judge_context context = {
        .workspace = for_host ? settings->workspace.identity : settings->workspace.inside,
        .folder = for_host ? settings->folder : request->plan->folder,
        .home = settings->home,
        .environment = environment,
        .keeps_calls = rule_match_has_rules(settings),
    };
    if (for_host)
        return context;
    /* The private home's links to grants are made only when the sandbox starts. */
    PUSH(arena, &context.aliases, (struct judge_alias){PLAN_HOME, settings->home});
    EACH (mount, &request->plan->mounts)
        if (mount->kind == MOUNT_BIND && mount->access == ACCESS_READ_WRITE &&
            !text_equal(mount->path, mount->source))
            PUSH(arena, &context.aliases, (struct judge_alias){mount->path, mount->source});
    return context;
}

static void judge_request(struct arena *arena, const struct gate_request *request,
                          const struct judge_context *context, struct verdict *verdict)
{
    if (request->script)
        judge_script(arena, context, SHELL_BASH, request->script, strlen(request->script), verdict);
    else if (request->words->count)
        judge_words(arena, context, request->words, verdict);
    else
        verdict->class = CLASS_UNKNOWN;
}

/* Each on a line of its own, with no room for one to pass for another. */
static void add_lines(struct admission *gate, struct buffer *out, const char *before,
                      struct strings lines, size_t most)
{
    for (size_t i = 0; i < SMALLER(lines.count, most); i++) {
        const char *line = line_printable(gate->arena, lines.items[i]);
        buffer_format(out, "%s%.*s%s", before, SHOWN_BYTES, line,
                      strlen(line) > SHOWN_BYTES ? " [...]" : "");
    }
    if (lines.count > most)
        buffer_format(out, "%sand %zu more; qodersbx check lists them all", before,
                      lines.count - most);
}

static struct strings effects(struct admission *gate, enum command_class class)
{
    return describe_effects(gate->arena, gate->settings, &gate->verdict, class);
}

/* The expanded effect, for one line. */
static const char *summary(struct admission *gate)
{
    struct strings lines = effects(gate, gate->dangerous ? CLASS_DANGEROUS : CLASS_UNKNOWN);
    if (!lines.count)
        strings_add(gate->arena, &lines, describe_command(gate->arena, &gate->command));
    AUTO_BUFFER struct buffer out = {0};
    add_lines(gate, &out, "; ", lines, 2);
    return buffer_copy(gate->arena, &out) + strlen("; ");
}

static bool pass_flags(const struct admission *gate, struct error *error)
{
    if (!gate->settings->unattended || !(gate->request->escalate || gate->request->yes))
        return true;
    return error_set(error, "%s is refused in an unattended run; leave one of the two out",
                     gate->request->escalate ? "--escalate" : "--yes");
}

static const char *tell_rule(struct admission *gate, const struct rule_match *match)
{
    return describe_redact(gate->arena, gate->settings,
                           line_printable(gate->arena, rule_match_tell(gate->arena, match)));
}

static bool pass_rules(struct admission *gate, struct error *error)
{
    if (gate->action == ACTION_DENY)
        return error_set(error, "refused: %s", tell_rule(gate, gate->rules.items));
    EACH (match, &gate->rules)
        if (match->rule.action != ACTION_ASK && (match->rule.with || match->rule.reason))
            event_notice("%s", tell_rule(gate, match));
    return true;
}

/* No rule lets a command out of the sandbox. */
static bool is_spared(const struct admission *gate)
{
    return gate->action == ACTION_ALLOW && !gate->request->escalate;
}

static bool pass_denial(struct admission *gate, struct error *error)
{
    if (!gate->dangerous || gate->settings->commands.dangerous != DANGEROUS_DENY)
        return true;
    return error_set(error, "refused: %s; dangerous commands are denied (--dangerous deny)",
                     summary(gate));
}

static bool is_destructive(const struct admission *gate)
{
    return gate->verdict.destroys_workspace_files || gate->exposure.at_risk.count;
}

/* The checker takes `build` or `venv` for generated, but a name says nothing of what is in it. */
static bool has_a_target(const struct admission *gate)
{
    struct stat status;
    EACH (target, &gate->targets)
        if (!stalled_at(*target) && lstat(*target, &status) == 0)
            return true;
    return false;
}

static const char *checkpoint_reason(const struct admission *gate)
{
    const struct run_request *request = gate->request;
    enum checkpoint_mode mode = gate->settings->checkpoint.mode;
    /* Inside a sandbox, a checkpoint would lie within the command's reach. */
    bool nested = !gate->command.plan && gate->settings->enabled;
    if (mode == CHECKPOINT_NEVER || (nested && mode == CHECKPOINT_AUTO))
        return NULL;
    if (is_destructive(gate) || has_a_target(gate))
        return "destructive command";
    if (request->checkpoint_reason)
        return request->checkpoint_reason;
    if (mode == CHECKPOINT_ALWAYS)
        return "every run";
    if (gate->settings->unattended)
        return "unattended run";
    bool is_on_terminal =
        isatty(request->streams[STDIN_FILENO]) || isatty(request->streams[STDOUT_FILENO]);
    return gate->command.plan && is_on_terminal ? "terminal run" : NULL;
}

static bool save_workspace(struct admission *gate, struct error *error)
{
    if (!gate->saved) {
        /* With the sandbox off, a plan still says what belongs to the workspace. */
        static const struct plan_target target = {.backend = "native", .root = ROOT_HOST};
        struct plan *plan = arena_alloc(gate->arena, sizeof *plan);
        if (!plan_build(gate->arena, gate->settings, &target, plan, error))
            return false;
        gate->saved = plan;
    }
    struct checkpoint_taken taken = {0};
    /* Before a command that may wipe all, the user is asked, rather than all being copied. */
    struct checkpoint_request request = {.reason = gate->saving,
                                         .opens_session = gate->request->checkpoint_reason,
                                         .saves_large = !gate->exposure.at_risk.count};
    strings_add_all(gate->arena, &request.targets, &gate->targets);
    strings_add_all(gate->arena, &request.targets, &gate->exposure.at_risk);
    if (!checkpoint_take_for(gate->arena, gate->saved, &request, &taken, error))
        return false;
    gate->checkpoint = taken;
    json_put_text(gate->arena, gate->facts, "checkpoint", taken.id);
    event_emit(
        &(struct event){.type = EVENT_CHECKPOINT, .checkpoint = taken.id, .reason = gate->saving});
    return true;
}

static const char *find_unsaved(struct admission *gate)
{
    EACH (path, &gate->exposure.at_risk) {
        if (!gate->checkpoint.id)
            return "checkpoints are off, so nothing brings the workspace back";
        if (!checkpoint_covers(gate->saved, &gate->checkpoint, *path))
            return arena_format(gate->arena, "the checkpoint does not hold all of %s", *path);
    }
    if (!gate->checkpoint.left_out.count)
        return NULL;
    struct strings targets =
        exposure_files(gate->arena, &gate->settings->workspace, &gate->verdict, false);
    const char *path = checkpoint_find_left_out(gate->saved, &gate->checkpoint, &targets);
    return path ? arena_format(gate->arena, "the checkpoint does not hold %s", path) : NULL;
}

/* Takes the checkpoint that is due, and works out what is left uncovered. */
static bool pass_checkpoint(struct admission *gate, struct error *error)
{
    if (gate->dangerous && !gate_is_for_host(&gate->command))
        gate->exposure = exposure_assess(gate->arena, gate->command.plan, &gate->verdict);
    gate->targets = exposure_files(gate->arena, &gate->settings->workspace, &gate->verdict, true);
    gate->saving = checkpoint_reason(gate);
    if (gate->saving && !save_workspace(gate, error)) {
        if (gate->settings->checkpoint.mode == CHECKPOINT_ALWAYS)
            return error_wrap(error, "refused: --checkpoint always, but none could be taken");
        event_warning("no checkpoint was taken: %s", error->text);
        if (is_destructive(gate))
            gate->exposure.gap = "the checkpoint failed, so nothing brings the workspace back";
    }
    if (!gate->exposure.gap)
        gate->exposure.gap = find_unsaved(gate);
    return true;
}

static bool pass_review(struct admission *gate, struct error *error)
{
    if (!gate->settings->review.url || !(gate->dangerous || gate->request->escalate) ||
        is_spared(gate))
        return true;
    if (!model_review_ask(gate->arena, &gate->command, &gate->verdict, gate->exposure.gap,
                          &gate->opinion, error))
        return false;
    struct json *review = json_put_object(gate->arena, gate->facts, "review");
    json_put_text(gate->arena, review, "verdict", gate->opinion.verdict);
    json_put_text(gate->arena, review, "reason", gate->opinion.reason);
    return true;
}

static const char *tell_opinion(struct admission *gate)
{
    return arena_format(gate->arena, "the review says %s: %s", gate->opinion.verdict,
                        gate->opinion.reason);
}

/* Why a person must agree first; NULL if nobody need. */
static const char *reason_to_ask(struct admission *gate)
{
    if (gate->action == ACTION_ASK)
        return tell_rule(gate, gate->rules.items);
    if (is_spared(gate))
        return NULL;
    if (gate->opinion.verdict && !gate->opinion.safe)
        return tell_opinion(gate);
    /* No model's word lets a dangerous command onto the host. */
    if (gate->request->escalate && (gate->dangerous || !gate->opinion.safe))
        return "--escalate runs it on the host, with no sandbox";
    if (gate->dangerous && !gate->command.plan)
        return gate->settings->enabled ? "qodersbx cannot tell what the outer sandbox protects"
                                       : "the sandbox is off";
    if (gate->opinion.safe)
        return NULL;
    if (gate->exposure.gap)
        return gate->exposure.gap;
    if (gate->dangerous && gate->settings->commands.dangerous == DANGEROUS_ASK)
        return "dangerous commands are asked about (--dangerous ask)";
    return NULL;
}

static enum run_answer ask(struct admission *gate, const char *why)
{
    if (!gate->request->ask)
        return RUN_NOBODY_TO_ASK;
    struct arena *arena = gate->arena;
    const char *command = describe_command(arena, &gate->command);
    struct strings expansion = describe_expansion(arena, gate->settings, &gate->verdict);
    AUTO_BUFFER struct buffer facts = {0};
    buffer_add_text(&facts, why);
    add_lines(gate, &facts, "\ncommand: ", text_split(arena, command, "\n"), SHOWN_LINES);
    if (expansion.count != 1 || !text_equal(expansion.items[0], command))
        add_lines(gate, &facts, "\nruns:    ", expansion, SHOWN_LINES);
    add_lines(gate, &facts, "\neffect:  ", effects(gate, CLASS_UNKNOWN), SHOWN_LINES);
    add_lines(gate, &facts, "\nDANGER:  ", effects(gate, CLASS_DANGEROUS), SHOWN_LINES);
    return gate->request->ask(buffer_text(&facts), gate_is_for_host(&gate->command)
                                                       ? "Run it on the host?"
                                                       : "Run it in the sandbox?");
}

static bool pass_confirmation(struct admission *gate, const char *why, struct error *error)
{
    if (gate->settings->unattended)
        return error_set(error, "refused: %s; %s; an unattended run has nobody to ask",
                         summary(gate), why);
    if (gate->request->yes) {
        event_warning("%s; %s; confirmed by --yes", summary(gate), why);
        json_put_text(gate->arena, gate->facts, "confirmed", "--yes");
        return true;
    }
    enum run_answer answer = ask(gate, why);
    gate->wants_yes = answer == RUN_NOBODY_TO_ASK;
    if (gate->wants_yes)
        return error_set(error, "refused: %s; %s; %s", summary(gate), why,
                         gate->request->here ? "ask the user to run it on a terminal"
                                             : "run it on a terminal to confirm, or add --yes");
    if (answer == RUN_NO)
        return error_set(error, "refused: the command was not confirmed");
    json_put_text(gate->arena, gate->facts, "confirmed", "terminal");
    /* The question may have waited while work went on. */
    return !gate->checkpoint.id || save_workspace(gate, error);
}

static bool is_visible(const void *plan, const char *path)
{
    AUTO_ARENA struct arena arena = {0};
    const struct mount *mount = plan_mount_of(plan, inside_path_resolve(&arena, plan, path));
    return mount && mount->kind == MOUNT_BIND;
}

/* An agent reads this line, and must not learn from it what exists outside. So it comes from a
 * second verdict, on the disk as the sandbox shows it. */
static void tell_of_contained(const struct admission *gate)
{
    struct admission inside = *gate;
    inside.verdict = (struct verdict){0};
    inside.context.is_visible = is_visible;
    judge_request(gate->arena, &gate->command, &inside.context, &inside.verdict);
    if (inside.verdict.class == CLASS_DANGEROUS)
        event_notice("%s; the sandbox contains it", summary(&inside));
}

static bool pass_policy(struct admission *gate, struct error *error)
{
    const char *why = reason_to_ask(gate);
    if (why)
        return pass_confirmation(gate, why, error);
    if (gate->request->escalate)
        event_warning("running on the host, with no sandbox; %s", tell_opinion(gate));
    else if (gate->exposure.gap)
        event_warning("%s; %s; %s", summary(gate), gate->exposure.gap,
                      is_spared(gate) ? "a rule allows it" : tell_opinion(gate));
    else if (gate->dangerous && !gate->command.plan)
        event_notice("%s; a rule allows it", summary(gate));
    else if (gate->dangerous && gate->exposure.at_risk.count)
        event_notice("%s; a checkpoint was taken, for qodersbx undo", summary(gate));
    else if (gate->dangerous)
        tell_of_contained(gate);
    return true;
}

void admission_judge(struct admission *gate, const struct plan *plan)
{
    struct arena *arena = gate->arena;
    const struct run_request *request = gate->request;
    activity_end(&gate->activity);
    *gate = (struct admission){.arena = arena,
                               .request = request,
                               .is_in_agent = gate->is_in_agent,
                               .settings = request->settings,
                               .command = {.settings = request->settings,
                                           .plan = plan,
                                           .words = &request->words,
                                           .script = request->script,
                                           .escalate = request->escalate},
                               .root = plan ? plan->target.root : ROOT_HOST,
                               .saved = plan,
                               .facts = json_new(arena, JSON_OBJECT)};
    gate->context = make_context(arena, &gate->command);
    gate->context.is_visible = gate->is_in_agent ? is_visible : NULL;
    gate->context.viewer = plan;
    judge_request(arena, &gate->command, &gate->context, &gate->verdict);
    gate->dangerous = gate->verdict.class == CLASS_DANGEROUS;
    if (gate->context.keeps_calls) {
        struct strings sole =
            judge_sole_command(arena, SHELL_BASH, request->script, &request->words);
        gate->rules = rule_match_find(arena, request->settings, &gate->verdict, &sole);
        gate->action = gate->rules.count ? gate->rules.items->rule.action : ACTION_NONE;
    }
    json_put_text(arena, gate->facts, "started", clock_rfc3339(arena, time(NULL)));
    json_put_text(arena, gate->facts, "workspace", request->settings->workspace.identity);
    describe_record(arena, gate->facts, &gate->command, &gate->verdict);
}

static bool note_refusal(struct admission *gate, const struct error *error)
{
    const char *reason = text_after(error->text, "refused: ");
    json_put_text(gate->arena, gate->facts, "decision", "refused");
    json_put_text(gate->arena, gate->facts, "reason",
                  arena_copy(gate->arena, reason ? reason : error->text));
    return false;
}

void admission_refuse(struct admission *gate, const struct error *error)
{
    admission_judge(gate, NULL);
    note_refusal(gate, error);
}

bool admission_decide(struct admission *gate, struct error *error)
{
    struct arena *arena = gate->arena;
    if (!pass_flags(gate, error) ||
        !lists_admit(arena, &gate->command, &gate->context, &gate->verdict, error) ||
        !pass_rules(gate, error) || !pass_denial(gate, error) || !pass_checkpoint(gate, error) ||
        !pass_review(gate, error) || !pass_policy(gate, error))
        return note_refusal(gate, error);
    json_put_text(arena, gate->facts, "decision",
                  gate_is_for_host(&gate->command) ? "host" : "sandboxed");
    if (!gate->is_in_agent)
        gate->activity = activity_begin(arena, gate->settings->workspace.files);
    gate->is_admitted = true;
    return true;
}

bool admission_pass(struct admission *gate, const struct plan *plan, struct error *error)
{
    if (gate->is_admitted && plan && gate->root == plan->target.root)
        return true;
    admission_judge(gate, plan);
    return admission_decide(gate, error);
}

struct json *admission_facts(struct admission *gate)
{
    const struct plan *plan = gate->command.plan;
    /* The backend that was admitted may have been passed over since. */
    if (plan)
        json_put_text(gate->arena, gate->facts, "backend", plan->target.backend);
    return gate->facts ? gate->facts : json_new(gate->arena, JSON_OBJECT);
}

void admission_finish(struct admission *gate, bool ends_session)
{
    struct arena *arena = gate->arena;
    const char *id = gate->checkpoint.id;
    struct checkpoint_changes changes;
    struct error error;
    activity_end(&gate->activity);
    if (!gate->is_admitted || !id)
        return;
    if (!checkpoint_find_changes(arena, gate->saved, id, &changes, &error)) {
        event_notice("cannot tell whether files were deleted: %s", error.text);
        return;
    }
    if (ends_session)
        session_changes_put(arena, gate->facts, &changes.paths);
    /* An agent's end gets a summary of its own. */
    if (changes.deleted && !(ends_session && gate->settings->audit.agent))
        event_notice("%zu file%s deleted; `qodersbx undo%s%s` brings %s back", changes.deleted,
                     changes.deleted == 1 ? " was" : "s were",
                     gate->settings->task.name
                         ? arena_format(arena, " --task %s", gate->settings->task.name)
                         : "",
                     changes.is_default ? "" : arena_format(arena, " --to %s", id),
                     changes.deleted == 1 ? "it" : "them");
}
