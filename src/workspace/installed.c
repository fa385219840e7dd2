#include "workspace/installed.h"

#include "base/path.h"
#include "workspace/content.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#define MODULES "node_modules"
#define TAG "CACHEDIR.TAG"
#define TAG_TEXT "Signature: 8a477f597d28d172789f06886806bc55"

enum { MARKER_START = 512 };

static const struct tool {
    const char *marker; /* a name in its folder */
    const char *text;   /* which that file has near its start, */
    const char *beside; /* and another name there, */
    const char *folder; /* and the folder's own; each may be NULL */
    const char *makes;  /* patterns, from the folder */
    void (*read)(struct arena *arena, int folder, struct map *packages);
    bool links_results; /* what it builds has a second name in the folder itself */
} tools[] = {
    {MODULES, .makes = "", .read = packages_read_node},
    {"pyvenv.cfg", "home",
     .makes = "pyvenv.cfg lib64 .lock " TAG " bin/python bin/python3 bin/python3.[0-9] "
              "bin/python3.[0-9][0-9] bin/𝜋thon bin/activate.bat bin/activate.csh "
              "bin/activate.fish bin/activate.nu bin/[Aa]ctivate.ps1 bin/activate_this.py "
              "bin/deactivate.bat bin/pydoc.bat lib/*/site-packages/_virtualenv.p[yt]* "
              "lib/*/site-packages/*.virtualenv",
     .read = packages_read_python},
    {"conda-meta", .makes = "conda-meta/*.json conda-meta/history", .read = packages_read_python},
    {TAG, "created by cargo",
     .makes = TAG " .rustc_info.json .rustdoc_fingerprint.json .future-incompat-report.json doc"},
    {".fingerprint", .beside = ".cargo-lock",
     .makes = ".fingerprint .cargo-*lock build deps examples incremental *.d",
     .links_results = true},
    {TAG, TAG_TEXT, .folder = ".pytest_cache", .makes = TAG " README.md v"},
    {TAG, TAG_TEXT, .folder = ".mypy_cache", .makes = TAG " [0-9].[0-9]* missing_stubs"},
    {TAG, TAG_TEXT, .folder = ".ruff_cache", .makes = TAG " [0-9]*.[0-9]*"},
};

struct tool_folder {
    const struct tool_folder *outer;
    const struct tool *tool;
    size_t path_length; /* with its slash */
    struct strings patterns;
    struct map packages;
};

static void read_start(int folder, const char *name, char start[MARKER_START])
{
    AUTO_CLOSE int fd =
        openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    memset(start, 0, MARKER_START);
    content_read_at(fd, start, MARKER_START - 1, 0);
}

static bool is_marked(const struct tool *tool, int fd, const char *path,
                      const struct strings *names)
{
    if (!strings_search(names, tool->marker) ||
        (tool->beside && !strings_search(names, tool->beside)) ||
        (tool->folder && !text_equal(path_name(path), tool->folder)))
        return false;
    if (!tool->text)
        return true;
    char start[MARKER_START];
    read_start(fd, tool->marker, start);
    return strstr(start, tool->text);
}

void installed_enter(struct arena *arena, int fd, const char *path, const struct strings *names,
                     struct installed *installed)
{
    for (const struct tool *tool = tools; tool < tools + COUNT_OF(tools); tool++) {
        if (installed->time_ns || !is_marked(tool, fd, path, names))
            continue;
        struct tool_folder *folder = arena_alloc(arena, sizeof *folder);
        *folder = (struct tool_folder){.outer = installed->tools,
                                       .tool = tool,
                                       .path_length = *path ? strlen(path) + 1 : 0,
                                       .patterns = text_split(arena, tool->makes, " ")};
        if (tool->read)
            tool->read(arena, fd, &folder->packages);
        installed->tools = folder;
        installed->among_tools |= folder->patterns.count > 0;
    }
}

/* A tool's own .gitignore is "*", after at most a comment. */
static bool ignores_all(int parent, const char *name)
{
    char start[MARKER_START];
    read_start(parent, name, start);
    const char *rule = *start == '#' ? strchrnul(start, '\n') : start;
    rule += strspn(rule, "\n");
    return text_equal(rule, "*") || text_equal(rule, "*\n");
}

static int64_t time_in_modules(const struct tool_folder *folder, const struct item *item)
{
    const char *name = NULL;
    for (const char *at = item->path; (at = strstr(at, MODULES "/")); at++)
        if (at == item->path || at[-1] == '/')
            name = at + strlen(MODULES "/");
    if (!name)
        return 0;
    /* pnpm and its like fill the folder with links into a store. */
    if (item->target && (strstr(item->target, ".pnpm/") || strstr(item->target, ".bun/")))
        return PACKAGES_ANY_TIME;
    return packages_find(&folder->packages, name);
}

static int64_t time_in_folder(const struct tool_folder *folder, int parent, const struct item *item)
{
    const char *path = item->path + folder->path_length;
    EACH (pattern, &folder->patterns)
        if (fnmatch(*pattern, path, FNM_PATHNAME) == 0)
            return PACKAGES_ANY_TIME;
    if ((folder->tool->links_results && item->hard_linked && !strchr(path, '/')) ||
        (text_equal(path, ".gitignore") && ignores_all(parent, path)))
        return PACKAGES_ANY_TIME;
    return packages_find(&folder->packages, path);
}

static bool is_bytecode(const struct item *item)
{
    return S_ISREG(item->mode) && text_ends_with(item->path, ".pyc") &&
           strstr(item->path, "__pycache__/");
}

struct installed installed_look_up(const struct installed *above, int parent,
                                   const struct item *item)
{
    struct installed installed = *above;
    if (!above->among_tools) {
        const char *name = S_ISDIR(item->mode) ? path_name(item->path) : NULL;
        installed.among_tools = text_equal(name, MODULES) || text_equal(name, "__pycache__");
        return installed;
    }
    if (is_bytecode(item))
        installed.time_ns = PACKAGES_ANY_TIME;
    for (const struct tool_folder *each = above->tools; each && !installed.time_ns;
         each = each->outer)
        installed.time_ns =
            each->patterns.count ? time_in_folder(each, parent, item) : time_in_modules(each, item);
    return installed;
}

bool installed_may_be_empty(const char *path)
{
    static const char *const names[] = {MODULES,   "__pycache__", "site-packages", "@*",
                                        "include", "python3.*",   ".bin"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (fnmatch(names[i], path_name(path), 0) == 0)
            return true;
    return false;
}
