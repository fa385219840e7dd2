#include "base/file.h"
#include "base/path.h"
#include "front/cli/options.h"
#include "front/cli/question.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "front/proposal/proposal.h"
#include "policy/managed/bounds.h"
#include "policy/settings/load.h"
#include "policy/settings/reader.h"
#include "policy/settings/trust.h"
#include "policy/settings/workspace.h"
#include "runtimes/image/image.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define SETTINGS_FILE "settings.json"

struct init_job {
    struct arena *arena;
    struct invocation invocation;
    struct proposal proposal;
    struct project project;
    struct trust_subject before;
    bool was_trusted;
    const char *path;     /* of the settings, relative */
    const char *old_text; /* "" if there are none */
    const char *new_text;
};

static bool read_settings(struct init_job *job, const char **text, struct error *error)
{
    bool exists = path_has_entry(job->arena, job->project.qoder_folder, SETTINGS_FILE);
    *text = exists ? proposal_read(&job->proposal, job->path, READER_MAX_BYTES, error) : "";
    return *text != NULL;
}

static bool read_project(struct init_job *job, struct error *error)
{
    const struct settings *settings = &job->invocation.settings;
    enum trust_state state;
    job->proposal = (struct proposal){.arena = job->arena, .workspace = settings->workspace.files};
    job->path = path_join(job->arena, workspace_project_name(), SETTINGS_FILE);
    if (!workspace_check(settings, error) ||
        !project_read(job->arena, settings, settings->workspace.identity, &job->project, error) ||
        !trust_check(job->arena, settings, &job->project, &job->before, &state, error) ||
        !trust_examine(job->arena, settings, &job->project, &job->before, error))
        return false;
    job->was_trusted = state == TRUST_HOLDS;
    if (job->project.linked_files.count)
        return error_set(error, "the settings in %s are behind a link; edit them by hand",
                         job->project.qoder_folder);
    return read_settings(job, &job->old_text, error);
}

/* The project's own choice of an image stays. */
static void keep_own_image(struct init_job *job)
{
    struct proposal *proposal = &job->proposal;
    bool has_own = job->before.recipe != NULL;
    bool differs = proposal->recipe && !text_equal(proposal->recipe, job->before.recipe);
    EACH (layer, &job->project.layers)
        has_own |= proposal->recipe && (*layer)->values[KEY_IMAGE].is_set;
    if (!has_own)
        return;
    size_t kept = 0;
    EACH (item, &proposal->items)
        if (item->key != KEY_IMAGE)
            proposal->items.items[kept++] = *item;
    if (differs || kept < proposal->items.count)
        proposal_note(proposal,
                      "not taken: the dev container's image, since %s has its own image or recipe; "
                      "remove that to take it",
                      workspace_project_name());
    proposal->items.count = kept;
    proposal->recipe = NULL;
}

/* Once written, what the managed policy forbids would stop every run here. */
static bool keep_within_policy(struct init_job *job, struct error *error)
{
    struct arena *arena = job->arena;
    struct proposal *proposal = &job->proposal;
    struct load_request request = {.workspace = proposal->workspace, .policy_only = true};
    struct settings settings;
    if (!load_settings(arena, &request, &settings, error))
        return false;
    size_t kept = 0;
    EACH (item, &proposal->items) {
        struct layer *layer = layer_new(arena, RANK_PROJECT, item->origin);
        layer_put(arena, layer, item->key, item->value, item->origin, error);
        const char *breach = bounds_try(arena, &settings, layer);
        if (breach)
            proposal_note(proposal, "%s: not taken: %s forbids %.*s", item->origin, breach,
                          (int)strcspn(item->value, "="), item->value);
        else
            proposal->items.items[kept++] = *item;
    }
    proposal->items.count = kept;
    settings.recipe = proposal->recipe;
    if (settings.recipe && !image_admit_build(arena, &settings, error) &&
        error->code == BOUNDS_REFUSAL) {
        proposal_note(proposal, "the dev container's recipe is not taken: %s", error->text);
        proposal->recipe = NULL;
    }
    return true;
}

static void note_replaced_lists(struct init_job *job)
{
    struct arena *arena = job->arena;
    const char *path = path_join(arena, job->invocation.settings.config_folder, SETTINGS_FILE);
    struct layer *own = layer_new(arena, RANK_USER, path);
    size_t length;
    const char *text = file_read(arena, path, READER_MAX_BYTES, &length);
    struct error ignored;
    if (!text || !reader_parse(arena, text, length, own, &ignored))
        return;
    EACH (item, &job->proposal.items)
        if (keys[item->key].shape == SHAPE_REPLACING_LIST && own->values[item->key].items.count)
            proposal_note(&job->proposal,
                          "in this project, %s replaces your list in %s; add those that you need",
                          keys[item->key].name, path);
}

static bool propose(struct init_job *job, struct error *error)
{
    if (!devcontainer_propose(&job->proposal, error))
        return error_hint(error, "nothing was written");
    if (!lock_files_propose(&job->proposal, error))
        return false;
    keep_own_image(job);
    if (!keep_within_policy(job, error))
        return false;
    job->new_text = proposal_merge(&job->proposal, job->path, job->old_text, error);
    note_replaced_lists(job);
    return job->new_text != NULL;
}

static void show(struct init_job *job)
{
    struct arena *arena = job->arena;
    const struct proposal *proposal = &job->proposal;
    if (proposal->items.count)
        printf("For %s:\n", line_printable(arena, job->path));
    EACH (item, &proposal->items)
        printf("  %-34s %s (from %s)\n", keys[item->key].name, line_printable(arena, item->value),
               line_printable(arena, item->origin));
    if (proposal->recipe)
        printf("For %s/" PROJECT_RECIPE ":\n", line_printable(arena, workspace_project_name()));
    struct strings lines = text_split(arena, proposal->recipe ?: "", "\n");
    EACH (line, &lines)
        printf("  %s\n", line_printable(arena, *line));
    if (!job->was_trusted && (job->project.layers.count || job->before.recipe)) {
        puts("\nAlready there, and trusted along with it:");
        cmd_trust_show(arena, &job->before);
    }
}

/* Through the folder's descriptor, since a running sandbox could put a link in its place. */
static bool write_file(struct init_job *job, const char *name, const char *text,
                       struct error *error)
{
    const char *folder = job->project.qoder_folder;
    mkdir(folder, 0777);
    AUTO_CLOSE int fd = file_open_no_links(AT_FDCWD, folder, O_PATH | O_DIRECTORY);
    if (fd < 0)
        return error_errno(error, "cannot write in %s", folder);
    struct stat old = {.st_mode = 0644};
    fstatat(fd, name, &old, 0);
    return file_replace(arena_format(job->arena, "/proc/self/fd/%d/%s", fd, name), text,
                        strlen(text), old.st_mode & 0666, error) ||
           error_wrap(error, "cannot write %s/%s", folder, name);
}

/* What was shown is trusted, and not what is on the disk by now. */
static bool trust(struct init_job *job, struct error *error)
{
    struct arena *arena = job->arena;
    struct project project = {.folder = job->project.folder,
                              .qoder_folder = job->project.qoder_folder,
                              .has_qoder_folder = true};
    struct layer *written =
        layer_new(arena, RANK_PROJECT, path_join(arena, project.qoder_folder, SETTINGS_FILE));
    if (!reader_parse(arena, job->new_text, strlen(job->new_text), written, error))
        return false;
    PUSH(arena, &project.layers, written);
    EACH (layer, &job->project.layers)
        if ((*layer)->rank != RANK_PROJECT)
            PUSH(arena, &project.layers, *layer);
    struct trust_subject subject;
    if (!trust_examine(arena, &job->invocation.settings, &project, &subject, error))
        return false;
    if (!text_equal(subject.recipe, job->proposal.recipe ?: job->before.recipe))
        return error_set(error, PROJECT_RECIPE " changed meanwhile; run `qodersbx trust`");
    return trust_store(arena, &subject, error);
}

static bool accept(struct init_job *job, struct error *error)
{
    const char *recipe = job->proposal.recipe;
    const char *present;
    if (!read_settings(job, &present, error))
        return false;
    if (!text_equal(present, job->old_text))
        return error_set(error, "%s changed meanwhile; run `qodersbx init` again", job->path);
    if ((recipe && !write_file(job, PROJECT_RECIPE, recipe, error)) ||
        (job->proposal.items.count && !write_file(job, SETTINGS_FILE, job->new_text, error)) ||
        !trust(job, error))
        return false;
    puts("\nWritten and trusted. `qodersbx plan` shows what a run now gets.");
    return true;
}

static bool offer(struct init_job *job, struct error *error)
{
    bool is_empty = !job->proposal.items.count && !job->proposal.recipe;
    if (is_empty)
        puts("Nothing to add from this project's lock files and devcontainer.json.");
    else
        show(job);
    /* What could not be shown is not accepted. */
    if (fflush(stdout) != 0)
        return true;
    EACH (note, &job->proposal.notes)
        event_notice("%s", *note);
    if (is_empty && !job->was_trusted && (job->project.layers.count || job->before.recipe))
        event_notice("its settings are not trusted; `qodersbx trust` shows and accepts them");
    if (is_empty || job->invocation.dry_run)
        return true;
    enum run_answer answer =
        job->invocation.yes
            ? RUN_YES
            : question_ask("once trusted, this applies to every run here", "Write and trust it?");
    if (answer == RUN_YES)
        return accept(job, error);
    event_notice("nothing was written%s",
                 answer == RUN_NO ? "" : "; `qodersbx init --yes` writes and trusts this");
    return true;
}

static int run(struct arena *arena, char **arguments)
{
    struct init_job job = {.arena = arena};
    struct error error;
    bool done =
        options_read_as(arena, arguments, NULL, OPTIONS_FOLDERS_ONLY, &job.invocation, &error);
    if (done && job.invocation.words.count)
        done = error_set(&error, "init takes no operand; name a project with --workspace DIR");
    done = done && read_project(&job, &error) && propose(&job, &error) && offer(&job, &error);
    return done ? 0 : say_error(&error);
}

const struct subcommand cmd_init = {
    .name = "init",
    .usage = "[--yes] [--dry-run] [--workspace DIR]",
    .summary = "Propose settings from the lock files and devcontainer.json",
    .details = "  --yes            Write and trust them without a question\n"
               "  --dry-run        Only show them\n"
               "  --workspace DIR  The project's folder\n",
    .run = run,
};
