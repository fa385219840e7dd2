#include "runtimes/image/recipe.h"

#include "base/embedded.h"
#include "base/path.h"
#include "base/sha256.h"
#include "formats/json.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/utsname.h>

struct recipe_stage {
    const char *name; /* NULL if it has none */
    struct dockerfile_scope scope;
    /* What it starts from: an earlier stage, an image, or neither. */
    struct recipe_stage *parent;
    const char *image;
    struct strings reads; /* the stages and images that it copies or mounts from */
    VECTOR(struct recipe_source) sources;
    bool is_needed;
};

struct recipe_reader {
    struct arena *arena;
    struct recipe *recipe;
    const struct recipe_facts *facts;
    struct error *error;
    struct dockerfile_scope global; /* of the ARGs before the first FROM */
    VECTOR(struct recipe_stage *) stages;
    struct recipe_stage *stage; /* the latest */
    bool has_new_flag;          /* one that Docker 20.10 does not know */
};

const char *recipe_default_text(void)
{
    return embedded_find("images/default/Dockerfile")->bytes;
}

const char *recipe_default_tag(struct arena *arena)
{
    const char *text = recipe_default_text();
    return arena_format(arena, "qodersbx-default:%.24s", sha256_of(text, strlen(text)).text);
}

const char *recipe_default_base(struct arena *arena)
{
    const char *base = text_after(strstr(recipe_default_text(), "FROM ") ?: "FROM ", "FROM ");
    return arena_copy_bytes(arena, base, strcspn(base, "\n"));
}

/* This machine's, as images name it. */
static const char *own_architecture(struct arena *arena)
{
    static const char *const names[][2] = {{"x86_64", "amd64"},  {"i686", "386"},
                                           {"aarch64", "arm64"}, {"armv7l", "arm"},
                                           {"armv8l", "arm"},    {"loongarch64", "loong64"}};
    struct utsname system = {0};
    uname(&system);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(names[i][0], system.machine))
            return names[i][1];
    return arena_copy(arena, system.machine);
}

struct strings recipe_platform(struct arena *arena)
{
    struct strings arguments = {0};
    const char *architecture = own_architecture(arena);
    static const char *const sides[] = {"TARGET", "BUILD"};
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        STRINGS_ADD(arena, &arguments, arena_format(arena, "%sOS=linux", sides[i]),
                    arena_format(arena, "%sARCH=%s", sides[i], architecture),
                    arena_format(arena, "%sPLATFORM=linux/%s", sides[i], architecture));
    return arguments;
}

static struct recipe_stage *find_stage(const struct recipe_reader *reader, const char *name)
{
    EACH (stage, &reader->stages)
        if ((*stage)->name && strcasecmp((*stage)->name, name) == 0)
            return *stage;
    return NULL;
}

static void inherit_variables(const struct recipe_reader *reader, struct recipe_stage *stage)
{
    struct arena *arena = reader->arena;
    const struct strings *of_image =
        stage->image && reader->facts ? map_get(&reader->facts->environments, stage->image) : NULL;
    struct dockerfile_scope *scope = &stage->scope;
    *scope = (struct dockerfile_scope){.escape = reader->global.escape,
                                       .is_whole = reader->facts != NULL};
    if (of_image)
        strings_add_all(arena, &scope->environment, of_image);
    if (stage->parent) {
        strings_add_all(arena, &scope->environment, &stage->parent->scope.environment);
        strings_add_all(arena, &scope->arguments, &stage->parent->scope.arguments);
    }
}

static bool read_from(struct recipe_reader *reader, struct dockerfile_step *step)
{
    struct arena *arena = reader->arena;
    struct strings words = dockerfile_words(arena, reader->global.escape, step->rest);
    const char *base = words.count ? dockerfile_expand(arena, &reader->global, *words.items) : "";
    if (!*base)
        return error_set(reader->error, "line %u: FROM names no image", step->line);
    struct recipe_stage *stage = arena_alloc(arena, sizeof *stage);
    stage->parent = find_stage(reader, base);
    stage->name = words.count == 3 ? words.items[2] : NULL;
    if (stage->parent || text_equal(base, "qodersbx")) {
        words.items[0] = base = stage->parent ? stage->parent->name : recipe_default_tag(arena);
        step->rest = strings_join(arena, &words, " ");
        step->text = NULL;
    }
    if (!stage->parent && !text_equal(base, "scratch"))
        stage->image = base;
    inherit_variables(reader, stage);
    PUSH(arena, &reader->stages, stage);
    reader->stage = stage;
    return true;
}

static void read_variables(struct recipe_reader *reader, const struct dockerfile_step *step)
{
    struct arena *arena = reader->arena;
    struct dockerfile_scope *scope = reader->stage ? &reader->stage->scope : &reader->global;
    bool is_argument = text_equal(step->keyword, "ARG");
    struct strings words = dockerfile_words(arena, scope->escape, step->rest);
    if (!is_argument && words.count > 1 && !strchr(*words.items, '=')) { /* ENV NAME VALUE */
        const char *value = text_trim(arena, step->rest + strlen(*words.items));
        *words.items = arena_format(arena, "%s=%s", *words.items, value);
        words.count = 1;
    }
    EACH (word, &words)
        *word = strchr(*word, '=') ? dockerfile_expand(arena, scope, *word)
                                   : arena_format(arena, "%s=%s", *word,
                                                  dockerfile_variable(&reader->global, *word));
    strings_add_all(arena, is_argument ? &scope->arguments : &scope->environment, &words);
}

static void add_source(struct recipe_reader *reader, unsigned line, const char *source)
{
    char *pattern = text_exchange(arena_copy(reader->arena, source), DOCKERFILE_UNKNOWN, '*');
    PUSH(reader->arena, &reader->stage->sources, (struct recipe_source){line, pattern});
}

/* In the flag as it was written, whose variables and quotes are the engine's to read. */
static const char *mount_from_context(struct arena *arena, const char *flag)
{
    const char *field = strstr(flag, "source=") ?: strstr(flag, "src=");
    if (!field)
        return arena_format(arena, "%s,source=" RECIPE_CONTEXT, flag);
    const char *path = strchr(field, '=') + 1;
    return arena_format(arena, "%.*s" RECIPE_CONTEXT "/%s", (int)(path - flag), flag, path);
}

/* Sets `flag` to NULL for a secret or an agent, which a build is never given. */
static bool read_mount(struct recipe_reader *reader, unsigned line, const char *value,
                       const char **flag)
{
    struct strings fields = text_split(reader->arena, value, ",");
    const char *type = strings_lookup(&fields, "type") ?: "bind";
    const char *from = strings_lookup(&fields, "from");
    if (from) {
        strings_add(reader->arena, &reader->stage->reads, from);
    } else if (text_equal(type, "bind")) {
        add_source(reader, line,
                   strings_lookup(&fields, "source") ?: strings_lookup(&fields, "src") ?: ".");
        *flag = mount_from_context(reader->arena, *flag);
    }
    if (!text_equal(type, "secret") && !text_equal(type, "ssh"))
        return true;
    *flag = NULL;
    return (!strings_contain(&fields, "required") && !strings_contain(&fields, "required=true")) ||
           error_set(reader->error,
                     "line %u: it requires a mount of type %s, and a build gets no secrets; build "
                     "the image yourself, and name it with --image",
                     line, type);
}

static bool read_flags(struct recipe_reader *reader, struct dockerfile_step *step, bool *has_from)
{
    struct arena *arena = reader->arena;
    struct strings kept = {0};
    EACH (written, &step->flags) {
        const char *flag = dockerfile_expand(arena, &reader->stage->scope, *written + 2);
        const char *name = arena_copy_bytes(arena, flag, strcspn(flag, "="));
        const char *value = flag + strlen(name) + (flag[strlen(name)] == '=');
        /* --link only helps a cache, and is too new for some. */
        const char *sent = text_equal(name, "link") ? NULL : *written;
        if (text_equal(name, "from")) {
            strings_add(arena, &reader->stage->reads, value);
            *has_from = true;
            /* To Podman, the letter case of a stage's name counts. */
            if (find_stage(reader, value))
                sent = arena_format(arena, "--from=%s", find_stage(reader, value)->name);
        } else if (text_equal(name, "mount") && !read_mount(reader, step->line, value, &sent)) {
            return false;
        }
        reader->has_new_flag |=
            !strstr(" chmod chown from link mount ", arena_format(arena, " %s ", name));
        if (sent)
            strings_add(arena, &kept, sent);
        if (sent != *written)
            step->text = NULL;
    }
    step->flags = kept;
    return true;
}

static const char *as_json(struct arena *arena, const struct strings *words)
{
    AUTO_BUFFER struct buffer text = {0};
    json_write(json_new_strings(arena, words), JSON_ONE_LINE, &text);
    return text_trim(arena, buffer_text(&text));
}

/* To a builder, ".." at the top is the top. With --parents, "/./" marks where kept folders start.
 */
static const char *source_in_context(struct arena *arena, const struct dockerfile_step *step,
                                     const char *word)
{
    bool keeps_parents = strings_contain(&step->flags, "--parents") ||
                         strings_contain(&step->flags, "--parents=true");
    return arena_format(arena, RECIPE_CONTEXT "%s/%s",
                        keeps_parents && !strstr(word, "/./") ? "/." : "",
                        strstr(word, "..") ? path_clean(arena, word) + 1 : word);
}

/* "yarn.lock*" is how people copy a file that may be missing. Podman would fail on it. */
static void read_sources(struct recipe_reader *reader, struct dockerfile_step *step)
{
    struct arena *arena = reader->arena;
    struct strings words = dockerfile_words(arena, reader->global.escape, step->rest);
    struct strings kept = {0};
    for (size_t i = 0; i + 1 < words.count; i++) {
        const char *source = dockerfile_expand(arena, &reader->stage->scope, words.items[i]);
        bool is_remote = text_equal(step->keyword, "ADD") &&
                         (strstr(source, "://") || text_starts_with(source, "git@"));
        if (is_remote || text_starts_with(words.items[i], "<<")) {
            strings_add(arena, &kept, words.items[i]);
            continue;
        }
        add_source(reader, step->line, source);
        if (!reader->facts || !strings_contain(&reader->facts->unmatched, source))
            strings_add(arena, &kept, source_in_context(arena, step, words.items[i]));
    }
    if (words.count < 2)
        return;
    step->text = kept.count ? NULL : "";
    strings_add(arena, &kept, words.items[words.count - 1]);
    step->rest = *step->rest == '[' ? as_json(arena, &kept) : strings_join(arena, &kept, " ");
}

/* RUN, COPY or ADD. */
static bool read_action(struct recipe_reader *reader, struct dockerfile_step *step)
{
    bool is_run = text_equal(step->keyword, "RUN");
    bool has_from = false;
    if (!read_flags(reader, step, &has_from))
        return false;
    if (!is_run && !has_from)
        read_sources(reader, step);
    if (!step->heredocs.count)
        return true;
    step->text = NULL;
    step->rest = is_run ? heredoc_command(reader->arena, reader->global.escape, step)
                        : heredoc_sources(reader->arena, &reader->stage->scope, step,
                                          reader->recipe, reader->error);
    return step->rest != NULL;
}

/* A step that is changed loses its `text`. */
static bool read_step(struct recipe_reader *reader, struct dockerfile_step *step)
{
    const char *keyword = step->keyword;
    if (text_equal(keyword, "FROM"))
        return read_from(reader, step);
    if (text_equal(keyword, "ARG") || text_equal(keyword, "ENV"))
        read_variables(reader, step);
    if (!reader->stage)
        return text_equal(keyword, "ARG") ||
               error_set(reader->error, "line %u: a FROM line must come first", step->line);
    if (text_equal(keyword, "RUN") || text_equal(keyword, "COPY") || text_equal(keyword, "ADD"))
        return read_action(reader, step);
    return true;
}

static void need_image(struct recipe_reader *reader, const char *image)
{
    if (*image)
        strings_add_once(reader->arena, &reader->recipe->images, image);
}

static void need_stage(struct recipe_reader *reader, struct recipe_stage *stage)
{
    if (!stage || stage->is_needed)
        return;
    stage->is_needed = true;
    need_stage(reader, stage->parent);
    if (stage->image)
        need_image(reader, stage->image);
    EACH (source, &stage->sources)
        PUSH(reader->arena, &reader->recipe->sources, *source);
    EACH (name, &stage->reads) {
        char *end;
        size_t number = strtoul(*name, &end, 10);
        if (**name && !*end && number < reader->stages.count)
            need_stage(reader, reader->stages.items[number]);
        else if (find_stage(reader, *name))
            need_stage(reader, find_stage(reader, *name));
        else
            need_image(reader, *name);
    }
}

/* Each step stays on its line, so that an engine's messages fit the user's file. */
static const char *write_steps(struct arena *arena, const struct dockerfile *file)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_add_text(&text, dockerfile_directives(arena, file));
    unsigned line = 1;
    size_t counted = 0;
    EACH (step, &file->steps) {
        for (; counted < text.length; counted++)
            line += text.bytes[counted] == '\n';
        for (unsigned at = line; at < step->line; at++)
            buffer_add_char(&text, '\n');
        buffer_add_text(&text, step->text ?: dockerfile_line(arena, step));
    }
    return buffer_copy(arena, &text);
}

/* "# syntax=docker/dockerfile:1" heads most recipes, and would make each need that registry. */
static bool is_standard_syntax(const char *syntax)
{
    const char *rest = text_after(text_after(syntax, "docker.io/") ?: syntax, "docker/dockerfile");
    return rest && (!*rest || *rest == ':' || *rest == '@');
}

bool recipe_read(struct arena *arena, const char *text, const struct recipe_facts *facts,
                 struct recipe *recipe, struct error *error)
{
    struct dockerfile file;
    if (!dockerfile_parse(arena, text, &file, error))
        return false;
    *recipe = (struct recipe){.context = file.context ?: "."};
    struct recipe_reader reader = {
        .arena = arena,
        .recipe = recipe,
        .facts = facts,
        .error = error,
        .global = {.escape = file.escape, .arguments = recipe_platform(arena), .is_whole = true}};
    EACH (step, &file.steps)
        if (!read_step(&reader, step))
            return false;
    if (!reader.stage)
        return error_set(error, "line 1: there is no FROM line");
    need_stage(&reader, reader.stage);
    struct recipe whole = {0};
    reader.recipe = &whole;
    strings_add_all(arena, &whole.images, &recipe->images);
    EACH (stage, &reader.stages)
        need_stage(&reader, *stage);
    recipe->all_images = whole.images;
    if (file.syntax && is_standard_syntax(file.syntax) && !reader.has_new_flag)
        file.syntax = NULL;
    recipe->frontend = file.syntax;
    PUSH(arena, &recipe->files, (struct recipe_file){RECIPE_FILE, write_steps(arena, &file)});
    return true;
}
