#include "policy/settings/load.h"

#include "base/event.h"
#include "base/file.h"
#include "base/path.h"
#include "policy/managed/managed.h"
#include "policy/settings/command_rule.h"
#include "policy/settings/expand.h"
#include "policy/settings/key_merge.h"
#include "policy/settings/merge.h"
#include "policy/settings/network_mode.h"
#include "policy/settings/preset_merge.h"
#include "policy/settings/reader.h"
#include "policy/settings/restrictions.h"
#include "policy/settings/saved_domains.h"
#include "policy/settings/trust.h"
#include "policy/settings/values.h"
#include "policy/settings/variables.h"
#include "policy/settings/workspace.h"

#include <fcntl.h>
#include <string.h>

struct load {
    struct arena *arena;
    const struct load_request *request;
    struct settings *settings;
    struct error *error;
    struct layer *merged;
    struct strings files; /* real paths of settings that no other rule keeps a sandbox from */
    struct value trusted_image;
};

static void add_layer(struct load *load, const struct layer *layer)
{
    merge_layer(load->arena, load->merged, layer);
    const struct value *image = &load->merged->values[KEY_IMAGE];
    if (!image->is_untrusted)
        load->trusted_image = *image;
}

static bool add_trusted(struct load *load, struct layer *layer)
{
    struct path_expansion expansion = {.base = load->settings->workspace.identity,
                                       .home = load->settings->home};
    if (!expand_layer(load->arena, &expansion, layer, NULL, load->error) ||
        !restrictions_add(load->arena, &expansion, layer, load->settings, load->error))
        return false;
    add_layer(load, layer);
    return true;
}

static bool add_trusted_text(struct load *load, const char *text, size_t length,
                             enum layer_rank rank, const char *origin)
{
    struct layer *layer = layer_new(load->arena, rank, origin);
    return reader_parse(load->arena, text, length, layer, load->error) && add_trusted(load, layer);
}

static void note_file(struct load *load, const char *path)
{
    const char *real = path_real(load->arena, path);
    if (real && !path_within(real, load->settings->config_folder))
        strings_add_once(load->arena, &load->files, real);
}

static bool add_managed(struct load *load)
{
    const char *draft = load->request->draft_policy;
    const struct managed *managed = &load->settings->managed;
    if (!(draft ? managed_load_draft(load->arena, draft, load->settings, load->error)
                : managed_load(load->arena, load->settings, load->error)))
        return false;
    if (!managed->count)
        return true;
    note_file(load, MANAGED_FOLDER);
    add_layer(load, managed_ceilings(load->arena, managed));
    EACH (file, managed)
        if (file->defaults && !add_trusted(load, file->defaults))
            return false;
    return true;
}

static bool add_user_file(struct load *load)
{
    const char *path = path_join(load->arena, load->settings->config_folder, "settings.json");
    size_t length;
    const char *text = file_read_no_links(load->arena, path, READER_MAX_BYTES, &length);
    if (!text && errno == ELOOP) {
        note_file(load, path);
        text = file_read(load->arena, path, READER_MAX_BYTES, &length);
    }
    if (!text)
        return reader_is_missing() || reader_explain(path, load->error);
    return add_trusted_text(load, text, length, RANK_USER, path);
}

/* The file may be a pipe, as <(...) makes. */
static bool add_given(struct load *load, const char *given)
{
    if (given[strspn(given, " \t\r\n")] == '{')
        return add_trusted_text(load, given, strlen(given), RANK_GIVEN, "--settings");
    if (text_starts_with(given, "~/"))
        given = path_join(load->arena, load->settings->home, given + 2);
    AUTO_BUFFER struct buffer text = {0};
    AUTO_CLOSE int fd = open(given, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || !file_read_fd(fd, READER_MAX_BYTES, &text)) {
        reader_explain(given, load->error);
        return error_wrap(load->error, "--settings");
    }
    note_file(load, given);
    return add_trusted_text(load, buffer_text(&text), text.length, RANK_GIVEN, given);
}

static bool add_untrusted(struct load *load, const struct project *project,
                          const struct path_expansion *expansion, struct strings *left_out)
{
    EACH (layer, &project->layers) {
        EACH_KEY (id)
            if ((*layer)->withheld[id])
                strings_add_once(load->arena, left_out, (*layer)->withheld[id]);
        merge_restrict(load->arena, load->merged, *layer, left_out);
        if (!expand_layer(load->arena, expansion, *layer, left_out, load->error))
            return false;
        add_layer(load, *layer);
    }
    return true;
}

/* Keeps only the deny lists, and the rules that restrict. */
static void keep_denials(struct arena *arena, struct project *project)
{
    EACH (layer, &project->layers)
        EACH_KEY (id)
            if (id == KEY_RULES) {
                command_rule_restrict(arena, &(*layer)->values[id].items);
            } else if (keys[id].shape != SHAPE_ADDING_LIST || keys[id].leeway != LEEWAY_ANY) {
                (*layer)->values[id] = (struct value){0};
                (*layer)->withheld[id] = NULL;
            }
}

static void report_left_out(struct load *load, const struct project *project,
                            enum trust_state state, const struct strings *left_out)
{
    static const char *const reasons[] = {
        [TRUST_NEVER_GIVEN] = "are not trusted",
        [TRUST_CONTENT_CHANGED] = "(or a variable in them) changed since they were trusted",
        [TRUST_PATHS_CHANGED] = "name paths that lead elsewhere than when they were trusted",
    };
    if (!left_out->count)
        return;
    const char *line = arena_format(
        load->arena,
        "left out %s: the settings in %s %s; to review and accept them, run "
        "\"qodersbx trust\" there",
        strings_join(load->arena, left_out, ", "), project->qoder_folder, reasons[state]);
    /* A key that was trusted may have restricted, so losing it is lost protection. */
    if (state == TRUST_NEVER_GIVEN)
        event_notice("%s", line);
    else
        event_warning("%s", line);
}

static void drop_users_keys(struct project *project)
{
    EACH (layer, &project->layers) {
        EACH_KEY (id) {
            if (!keys[id].is_users_own || !(*layer)->values[id].is_set)
                continue;
            event_notice("%s: left out %s, which only your own settings can set", (*layer)->origin,
                         keys[id].name);
            (*layer)->values[id] = (struct value){0};
        }
    }
}

static bool add_project(struct load *load, const char *folder)
{
    struct settings *settings = load->settings;
    bool is_enclosing = folder != settings->workspace.identity;
    struct project project;
    struct trust_subject subject;
    enum trust_state state;
    if (!project_read(load->arena, settings, folder, &project, load->error) ||
        !trust_check(load->arena, settings, &project, &subject, &state, load->error))
        return false;
    struct path_expansion untrusted = {
        .base = folder, .home = settings->home, .is_untrusted = true};
    EACH (layer, &project.layers)
        if (!restrictions_add(load->arena, &untrusted, *layer, settings, load->error))
            return false;
    if (state == TRUST_HOLDS)
        project = subject.expanded;
    EACH (file, &project.linked_files)
        strings_add_once(load->arena, &load->files, *file);
    if (is_enclosing)
        keep_denials(load->arena, &project);
    drop_users_keys(&project);
    if (state != TRUST_HOLDS) {
        struct strings left_out = {0};
        if (!add_untrusted(load, &project, &untrusted, &left_out))
            return false;
        if (!is_enclosing && project.has_qoder_folder &&
            path_has_entry(load->arena, project.qoder_folder, PROJECT_RECIPE))
            strings_add(load->arena, &left_out, PROJECT_RECIPE);
        report_left_out(load, &project, state, &left_out);
        return true;
    }
    EACH (layer, &project.layers)
        add_layer(load, *layer);
    if (!is_enclosing) {
        settings->trusted = true;
        settings->recipe = subject.recipe;
    }
    return true;
}

/* They join the list that is in force, and replace none. */
static bool add_saved_domains(struct load *load)
{
    struct setting_list saved = {0};
    if (!saved_domains_read(load->arena, load->settings->workspace.identity, &saved, load->error))
        return false;
    if (!saved.count)
        return true;
    struct layer *layer = layer_new(load->arena, RANK_LOCAL, saved.items->origin);
    struct value *domains = &layer->values[KEY_ALLOW_DOMAINS];
    const struct value *present = &load->merged->values[KEY_ALLOW_DOMAINS];
    *domains = (struct value){.is_set = true, .origin = layer->origin};
    for (size_t i = network_mode_count_overruled(load->merged, KEY_ALLOW_DOMAINS);
         i < present->items.count; i++)
        PUSH(load->arena, &domains->items, present->items.items[i]);
    layer_add_items(load->arena, &domains->items, &saved);
    add_layer(load, layer);
    return true;
}

static bool add_files(struct load *load)
{
    if (!add_user_file(load))
        return false;
    struct strings projects = workspace_enclosing(load->arena, load->settings);
    strings_add(load->arena, &projects, load->settings->workspace.identity);
    EACH (folder, &projects)
        if (!add_project(load, *folder))
            return false;
    if (!add_saved_domains(load))
        return false;
    EACH (given, &load->request->given)
        if (!add_given(load, *given))
            return false;
    return true;
}

static bool add_flags_and_variables(struct load *load)
{
    struct layer *flags = load->request->flags;
    struct layer *variables = layer_new(load->arena, RANK_ENVIRONMENT, NULL);
    struct path_expansion expansion = {
        .base = load->settings->folder, .home = load->settings->home, .is_typed = true};
    if (!expand_layer(load->arena, &expansion, flags, NULL, load->error) ||
        !variables_read(load->arena, variables, load->settings, load->error))
        return false;
    add_layer(load, flags);
    if ((load->merged->values[KEY_UNATTENDED].number || load->request->enforced) &&
        !variables->values[KEY_ENABLED].number)
        flags->values[KEY_ENABLED] = (struct value){0}; /* the variable will not win after all */
    variables_report_overrides(variables, flags);
    add_layer(load, variables);
    return true;
}

static void decide_enabled(struct load *load)
{
    const struct value *values = load->merged->values;
    const struct value *enabled = &values[KEY_ENABLED];
    const struct value *decider = enabled;
    if (!enabled->number && values[KEY_UNATTENDED].number) {
        decider = &values[KEY_UNATTENDED];
        event_notice("the sandbox stays on, though %s turns it off: the run is unattended",
                     enabled->origin);
    } else if (!enabled->number && enabled->rank < RANK_ENVIRONMENT && load->request->runs_tools &&
               values[KEY_TOOL_SANDBOXING].number) {
        decider = &values[KEY_TOOL_SANDBOXING];
    }
    bool enforced = load->request->enforced;
    load->settings->enforced = enforced;
    load->settings->enabled = decider->number || enforced;
    load->settings->enabled_origin = enforced ? "--enforce" : decider->origin;
}

static bool decide_backend(struct load *load)
{
    struct settings *settings = load->settings;
    const struct value *backend = &load->merged->values[KEY_BACKEND];
    const char *platform = keys_foreign_platform(backend->text);
    if (platform && settings->enabled)
        return error_set(load->error, "%s: %s is a backend for %s; on Linux, choose %s",
                         backend->origin, backend->text, platform,
                         keys_choices(load->arena, &keys[KEY_BACKEND]));
    if (!platform)
        settings->backend = (struct setting){backend->text, backend->origin};
    settings->may_travel = settings->backend.value && !backend->is_untrusted;
    /* To lxc the image is a running container, which only the user may choose. */
    bool is_lxc = text_equal(backend->text, "lxc");
    const struct value *image = is_lxc ? &load->trusted_image : &load->merged->values[KEY_IMAGE];
    if (!image->is_set && !is_lxc && !settings->recipe &&
        !variables_read_image(load->arena, load->merged, "QODER_SANDBOX_IMAGE_DEFAULT",
                              load->error))
        return false;
    settings->image = (struct setting){image->text, image->origin};
    settings->image_must_be_local = image->is_untrusted;
    return true;
}

static bool add_presets_and_network(struct load *load)
{
    struct preset_merge bundle = {.arena = load->arena,
                                  .merged = load->merged,
                                  .settings = load->settings,
                                  .warned = load->settings->presets};
    /* An agent that stays on the host needs nothing of its preset in the sandbox. */
    bool confined = !load->merged->values[KEY_TOOL_SANDBOXING].number;
    if (!preset_merge_add_presets(&bundle, confined ? load->request->agent : NULL, load->error))
        return false;
    load->settings->presets = bundle.names;
    EACH (file, &bundle.files)
        note_file(load, *file);
    if (!key_merge_decide(&bundle, load->error) ||
        !network_mode_decide(load->arena, load->merged, &bundle.domains, &load->settings->network,
                             load->error))
        return false;
    key_merge_expose(&bundle);
    return true;
}

static void list_writable(struct arena *arena, struct settings *settings)
{
    strings_add(arena, &settings->writable, settings->workspace.identity);
    strings_add_once(arena, &settings->writable, settings->workspace.files);
    EACH (path, &settings->allow_paths)
        strings_add(arena, &settings->writable, path_resolve(arena, path->value));
    EACH (mount, &settings->extra_mounts)
        if (mount->writable)
            strings_add(arena, &settings->writable, path_resolve(arena, mount->source));
    EACH (login, &settings->logins)
        strings_add(arena, &settings->writable, login->source);
}

/* Or a command could choose the next run's sandbox: think of a repository of dot files. */
static void protect_files(struct load *load)
{
    struct settings *settings = load->settings;
    EACH (file, &load->files)
        if (path_within_any(*file, &settings->writable) &&
            !strings_contain(&settings->writable, *file))
            PUSH(load->arena, &settings->read_paths, (struct setting){*file, "settings in use"});
}

static bool finish(struct load *load)
{
    if (!add_presets_and_network(load))
        return false;
    values_copy(load->arena, load->merged->values, load->settings);
    managed_add_denials(load->arena, load->settings);
    list_writable(load->arena, load->settings);
    protect_files(load);
    return true;
}

/* In an exact list, a star is a file name's wildcard. */
static void point_to_rules(const struct setting_list *list, enum key_id id)
{
    EACH (item, list) {
        if (text_ends_with(item->value, " *") || text_ends_with(item->value, ":*")) {
            event_notice("%s: \"%.80s\" in %s matches only that exact line; for a pattern, use %s",
                         item->origin, item->value, keys[id].name, keys[KEY_RULES].name);
            return;
        }
    }
}

bool load_settings(struct arena *arena, const struct load_request *request,
                   struct settings *settings, struct error *error)
{
    struct load load = {.arena = arena,
                        .request = request,
                        .settings = settings,
                        .error = error,
                        .merged = merge_defaults(arena)};
    *settings = (struct settings){0};
    if (!workspace_find(arena, request->workspace, settings, error) || !add_managed(&load) ||
        (!request->policy_only && (!add_files(&load) || !add_flags_and_variables(&load))))
        return false;
    decide_enabled(&load);
    bool needs_project = settings->enabled && !request->workspace && !request->any_folder;
    if ((needs_project && !workspace_check(settings, error)) || !decide_backend(&load))
        return false;
    point_to_rules(&load.merged->values[KEY_DENY_COMMANDS].items, KEY_DENY_COMMANDS);
    point_to_rules(&load.merged->values[KEY_ALLOW_COMMANDS].items, KEY_ALLOW_COMMANDS);
    settings->asked = layer_copy(arena, load.merged);
    return finish(&load);
}

/* Takes back what finish() adds to, short of lists in which a repeat is harmless. */
static void reopen(struct settings *settings)
{
    settings->logins.count = settings->writable.count = 0;
    settings->logins.capacity = settings->writable.capacity = 0;
    settings->read_paths.capacity = settings->deny_paths.capacity = 0;
    settings->network = (struct network_settings){.proxy_command = settings->network.proxy_command};
}

bool load_widen(struct arena *arena, const struct settings *settings,
                const struct layer_list *layers, struct settings *wider, struct error *error)
{
    struct load load = {.arena = arena,
                        .request = &(struct load_request){0},
                        .settings = wider,
                        .error = error,
                        .merged = layer_copy(arena, settings->asked)};
    struct value *values = load.merged->values;
    *wider = *settings;
    reopen(wider);
    values[KEY_READ_PATHS] = values[KEY_DENY_PATHS] = (struct value){0}; /* `wider` has them */
    bool names_backend = false;
    EACH (layer, layers) {
        names_backend |= (*layer)->values[KEY_BACKEND].is_set || (*layer)->values[KEY_IMAGE].is_set;
        if (!add_trusted(&load, *layer))
            return false;
    }
    return (!names_backend || decide_backend(&load)) && finish(&load);
}
