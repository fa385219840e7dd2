/* The image or recipe, and the variables, of a project's dev container. */
#include "front/proposal/proposal.h"

#include "base/dirents.h"
#include "base/path.h"
#include "formats/json_lenient.h"
#include "formats/secret.h"
#include "policy/settings/reader.h"
#include "runtimes/image/recipe.h"

#include <string.h>

struct devcontainer {
    struct proposal *proposal;
    struct arena *arena;
    const char *path; /* relative, as are all paths here */
    const struct json *root;
    struct error *error;
};

/* In the order of its specification. */
static struct strings find_files(const struct proposal *proposal)
{
    struct arena *arena = proposal->arena;
    const char *top = path_join(arena, proposal->workspace, ".devcontainer");
    struct strings folders = dirents_paths(arena, top, DT_DIR);
    struct strings paths = {0};
    struct strings found = {0};
    strings_sort(&folders);
    STRINGS_ADD(arena, &paths, path_join(arena, top, "devcontainer.json"),
                arena_format(arena, "%s.json", top));
    EACH (folder, &folders)
        strings_add(arena, &paths, path_join(arena, *folder, "devcontainer.json"));
    EACH (path, &paths)
        if (access(*path, F_OK) == 0)
            strings_add(arena, &found, path_below(*path, proposal->workspace));
    return found;
}

static void pass_over(const struct devcontainer *file, const struct json *member, const char *why)
{
    proposal_note(file->proposal, "%s: line %u: not taken: %.80s, %s", file->path, member->line,
                  member->key, why);
}

/* The member's text; NULL, after a note, where it is not the same for everyone or may be secret. */
static const char *plain_text(const struct devcontainer *file, const struct json *member)
{
    size_t length;
    if (!member->text || strlen(member->text) != member->length)
        pass_over(file, member, "which is no string");
    else if (strstr(member->text, "${"))
        pass_over(file, member, "whose value holds a variable");
    else if (secret_has_name(member->key) || secret_has_shape(member->text) ||
             secret_url_login(member->text, &length))
        pass_over(file, member, "which may be a secret");
    else
        return member->text;
    return NULL;
}

/* A path that the file gives, from the top of the workspace. */
static const char *path_of(const struct devcontainer *file, const struct json *member)
{
    struct arena *arena = file->arena;
    const char *workspace = file->proposal->workspace;
    const char *written = member ? json_text(member) : ".";
    const char *folder = path_parent(arena, path_join(arena, workspace, file->path));
    const char *rest = written ? text_after(written, "${localWorkspaceFolder}") : NULL;
    if (rest)
        written = arena_format(arena, "%s%s", workspace, rest);
    const char *path =
        written && !strpbrk(written, "$\r\n")
            ? path_below(path_clean(arena, path_join(arena, folder, written)), workspace)
            : NULL;
    if (!path && member)
        error_set(file->error, "%s: line %u: %s must be a path in the workspace", file->path,
                  member->line, member->key);
    return path && !*path ? "." : path;
}

static const char *quote(struct arena *arena, char escape, const char *value)
{
    AUTO_BUFFER struct buffer text = {0};
    for (; *value; value++) {
        if (*value == escape || strchr("\"$", *value))
            buffer_add_char(&text, escape);
        buffer_add_char(&text, strchr("\r\n", *value) ? ' ' : *value);
    }
    return arena_format(arena, "\"%s\"", buffer_text(&text));
}

/* Each of build.args becomes the default of its ARG. */
static const char *with_arguments(const struct devcontainer *file, char escape,
                                  struct dockerfile_step *step, const struct json *arguments)
{
    struct arena *arena = file->arena;
    struct strings words = dockerfile_words(arena, escape, step->rest);
    EACH (word, &words) {
        const char *name = arena_copy_bytes(arena, *word, strcspn(*word, "="));
        const struct json *member = json_get(arguments, name);
        const char *value = member ? plain_text(file, member) : NULL;
        if (value)
            *word = arena_format(arena, "%s=%s", name, quote(arena, escape, value));
    }
    step->rest = strings_join(arena, &words, " ");
    return dockerfile_line(arena, step);
}

static bool take_recipe(const struct devcontainer *file, const struct json *name)
{
    struct arena *arena = file->arena;
    const struct json *build = json_get(file->root, "build");
    const char *path = path_of(file, name);
    const char *context =
        path ? path_of(file, json_get(build, "context") ?: json_get(file->root, "context")) : NULL;
    if (!context)
        return false;
    const char *source = proposal_read(file->proposal, path, READER_MAX_BYTES / 2, file->error);
    if (!source)
        return error_wrap(file->error, "%s: line %u", file->path, name->line);
    struct dockerfile recipe;
    if (!dockerfile_parse(arena, source, &recipe, file->error) ||
        !recipe_read(arena, source, NULL, &(struct recipe){0}, file->error))
        return error_wrap(file->error, "%s", path);
    AUTO_BUFFER struct buffer text = {0};
    buffer_format(&text, "%s# A copy of %s\n", dockerfile_directives(arena, &recipe), path);
    if (!text_equal(context, "."))
        buffer_format(&text, "# " DOCKERFILE_CONTEXT "%s\n", context);
    EACH (step, &recipe.steps)
        buffer_add_text(&text,
                        text_equal(step->keyword, "ARG")
                            ? with_arguments(file, recipe.escape, step, json_get(build, "args"))
                            : step->text);
    const char *target = json_get_text(build, "target");
    if (target && *target)
        buffer_format(&text, "FROM %.*s\n", (int)text_name_length(target, "._-"), target);
    file->proposal->recipe = buffer_copy(arena, &text);
    return true;
}

static void take_variables(const struct devcontainer *file, const struct json *variables)
{
    JSON_EACH (variable, variables) {
        const char *value = variable->key ? plain_text(file, variable) : NULL;
        if (value)
            proposal_add(file->proposal, KEY_SET_ENV,
                         arena_format(file->arena, "%s=%s", variable->key, value), file->path);
    }
}

/* As a setting, a published port would keep two commands from running at once. */
static const char *explain_ports(struct arena *arena, const struct json *ports)
{
    double port = json_number(json_first(ports) ?: ports, 0);
    return arena_format(arena, "since only a server needs it; start that with --publish %s",
                        port >= 1 && port <= UINT16_MAX ? arena_format(arena, "%.0f", port) : "N");
}

static void name_the_rest(const struct devcontainer *file)
{
    JSON_EACH (member, file->root) {
        const char *key = member->key;
        if (!member->first && !member->length)
            continue;
        if (text_equal(key, "features"))
            pass_over(file, member, "which only dev containers install; use RUN in a recipe");
        else if (text_equal(key, "dockerComposeFile"))
            pass_over(file, member,
                      "since a sandbox is one container; name its image with --image");
        else if (text_equal(key, "forwardPorts") || text_equal(key, "appPort"))
            pass_over(file, member, explain_ports(file->arena, member));
        else if (text_equal(key, "mounts") || text_equal(key, "runArgs"))
            pass_over(file, member, "which would open the sandbox; see --allow-path and --device");
        else if (text_ends_with(key, "Command"))
            pass_over(file, member, "since nothing runs unasked; run it in the sandbox yourself");
    }
}

static bool take(struct devcontainer *file)
{
    const char *text = proposal_read(file->proposal, file->path, READER_MAX_BYTES, file->error);
    struct json_document document;
    if (!text)
        return false;
    if (!json_lenient_parse(file->arena, text, strlen(text), &document, file->error))
        return error_wrap(file->error, "%s", file->path);
    file->root = document.root;
    if (file->root->type != JSON_OBJECT)
        return error_set(file->error, "%s: line %u: it must be an object, in braces", file->path,
                         file->root->line);
    const struct json *build = json_get(file->root, "build");
    const struct json *recipe = json_get(build, "dockerfile") ?: json_get(file->root, "dockerFile");
    const struct json *image = json_get(file->root, "image");
    if (recipe && !take_recipe(file, recipe))
        return false;
    if (!recipe && image && plain_text(file, image))
        proposal_add(file->proposal, KEY_IMAGE, image->text, file->path);
    take_variables(file, json_get(file->root, "remoteEnv"));
    take_variables(file, json_get(file->root, "containerEnv"));
    name_the_rest(file);
    return true;
}

bool devcontainer_propose(struct proposal *proposal, struct error *error)
{
    struct strings paths = find_files(proposal);
    for (size_t i = 1; i < paths.count; i++)
        proposal_note(proposal, "%s: not taken, since %s comes first", paths.items[i],
                      *paths.items);
    return !paths.count ||
           take(&(struct devcontainer){proposal, proposal->arena, *paths.items, NULL, error});
}
