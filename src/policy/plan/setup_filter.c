/* Decides which settings of a tool's file come into the sandbox. */
#include "base/path.h"
#include "formats/scrub.h"
#include "formats/secret.h"
#include "formats/toolconf.h"
#include "policy/plan/user_setup.h"

#include <stdlib.h>
#include <string.h>

struct setting_filter {
    struct draft *draft;
    struct table rules;
    struct filtered_file *file;
};

static const struct row *find_rule(const struct setting_filter *filter, const struct toolconf *node)
{
    const char *key = text_lower(filter->draft->arena, node->key);
    EACH (rule, &filter->rules) {
        if (user_setup_is(rule, "moves")
                ? text_equal(rule->word[1], key)
                : !user_setup_is(rule, "from") && !user_setup_is(rule, "add") &&
                      user_setup_fits(rule, key))
            return rule;
    }
    return NULL;
}

static bool is_switch(const char *value)
{
    static const char *const words[] = {"true", "false", "on", "off", "yes", "no"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(value, words[i]) == 0)
            return true;
    return false;
}

/* What cannot be a password, whatever it is called. */
static bool is_harmless(const char *value)
{
    bool is_url = text_starts_with(value, "https://") || text_starts_with(value, "http://");
    return is_switch(value) || (strlen(value) <= 3 && !value[strspn(value, "0123456789")]) ||
           (is_url && !strpbrk(value, " \t\n"));
}

/* The tool may read something else there than we do. */
static bool is_disguised(const struct toolconf *node)
{
    static const char *const escapes[] = {"\\u", "\\U", "\\x", "&#"};
    for (size_t i = 0; i < COUNT_OF(escapes); i++)
        if (strstr(node->value, escapes[i]))
            return true;
    return node->is_shared || strpbrk(node->key, "\\{");
}

/* Such an address leads nowhere, and no server will say that a login is missing. */
static bool is_cut(const char *text)
{
    return text && strstr(text, "/" SCRUB_MARK);
}

/* As the whole value, or as an option's in it. Only in an address is a UUID more often a name. */
static bool holds_random(const char *value)
{
    for (const char *word = value; word; word = strchr(word, '=')) {
        word += strspn(word, "=");
        size_t length = strcspn(word, " \t\n\"',=\\");
        if (secret_is_random(word, length) || secret_is_uuid(word, length))
            return true;
    }
    return false;
}

/* The loss of a setting that is only possibly a secret is told whenever its tool is run. */
enum secrecy { SECRECY_NONE, SECRECY_POSSIBLE, SECRECY_CERTAIN };

static enum secrecy secrecy_of(struct arena *arena, const char *kind, const struct toolconf *node,
                               const char *text)
{
    if (text && secret_has_shape(text))
        return SECRECY_CERTAIN;
    if (!node->value || text_equal(kind, "open"))
        return text ? SECRECY_NONE : SECRECY_POSSIBLE;
    bool is_plain = text_equal(kind, "plain");
    const char *key_end = node->key + LARGER(strlen(node->key), (size_t)128) - 128;
    if (text_equal(kind, "secret") || (!is_plain && secret_has_name(key_end)))
        return text && is_switch(node->value) ? SECRECY_NONE : SECRECY_CERTAIN;
    const char *value = scrub_urls(arena, node->value);
    bool is_doubtful = !text || !value || is_disguised(node) || scrub_may_have_login(value) ||
                       secret_is_assigned(value) || (!is_plain && holds_random(value)) ||
                       (text_equal(kind, "free") && !is_harmless(value));
    return is_doubtful ? SECRECY_POSSIBLE : SECRECY_NONE;
}

/* NAME, if the value is only $NAME, ${NAME}, ${NAME?}, ${NAME:-} or ${env.NAME}. */
static const char *variable_of(struct arena *arena, const char *value)
{
    static const char *const starts[] = {"${env.", "${", "$"};
    for (size_t i = 0; value && i < COUNT_OF(starts); i++) {
        const char *name = text_after(value, starts[i]);
        size_t length = name ? strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") : 0;
        if (length && (i == 2 ? !name[length] && getenv(name)
                              : text_equal(name + length + strspn(name + length, "?:-"), "}")))
            return arena_copy_bytes(arena, name, length);
    }
    return NULL;
}

static bool is_passed(const struct settings *settings, const char *name)
{
    EACH (item, &settings->pass_env)
        if (text_equal(item->value, name) && getenv(name))
            return true;
    EACH (item, &settings->set_env)
        if (text_starts_with(item->value, name) && item->value[strlen(name)] == '=')
            return true;
    return false;
}

static void note_line(const struct setting_filter *filter, const struct toolconf *node)
{
    struct arena *arena = filter->draft->arena;
    strings_add(arena, &filter->file->lines, arena_format(arena, "%u", node->line));
}

/* A reference to a variable is no secret, but some tools fail on one that is not set. */
static const char *leave_out(const struct setting_filter *filter, const struct toolconf *node)
{
    const char *variable = variable_of(filter->draft->arena, node->value);
    if (variable && is_passed(filter->draft->settings, variable))
        return node->text;
    if (variable)
        strings_add(filter->draft->arena, &filter->file->variables, variable);
    else
        note_line(filter, node);
    return NULL;
}

static const char *path_in(struct draft *draft, const char *value)
{
    const char *rest = text_after(value, "${HOME}");
    rest = rest ? rest : text_after(value, "${user.home}");
    rest = rest ? rest : text_after(value, "~");
    if (*(rest ? rest : value) != '/')
        return NULL;
    return path_clean(
        draft->arena,
        arena_format(draft->arena, "%s%s", rest ? draft->settings->home : "", rest ? rest : value));
}

static const char *with_certificates(struct draft *draft, const struct toolconf *node)
{
    const char *copy = certificates_copy(draft, path_in(draft, node->value));
    const char *at = copy ? strstr(node->text, node->value) : NULL;
    return at ? arena_format(draft->arena, "%.*s%s%s", (int)(at - node->text), node->text, copy,
                             at + strlen(node->value))
              : node->text;
}

static const char *note_moved(void *context, const struct toolconf *node)
{
    const struct setting_filter *filter = context;
    struct draft *draft = filter->draft;
    const struct row *rule = find_rule(filter, node);
    const char *path =
        rule && node->value && user_setup_is(rule, "moves") ? path_in(draft, node->value) : NULL;
    if (path)
        PUSH(draft->arena, &draft->notes->setup->moved, (struct moved_place){rule->word[2], path});
    return "";
}

static const char *filter_node(void *context, const struct toolconf *node)
{
    const struct setting_filter *filter = context;
    struct draft *draft = filter->draft;
    const struct row *rule = find_rule(filter, node);
    const char *kind = rule ? rule->word[0] : NULL;
    if (text_equal(kind, "moves"))
        note_moved(context, node); /* for the line that names the preset */
    if (text_equal(kind, "host") || text_equal(kind, "moves") ||
        (text_equal(kind, "proxy") && draft->settings->network.mode != NETWORK_FULL))
        return NULL;
    const char *text = scrub_urls(draft->arena, node->text);
    enum secrecy secrecy = secrecy_of(draft->arena, kind, node, text);
    filter->file->lost_setting |= secrecy == SECRECY_POSSIBLE || is_cut(text);
    if (secrecy != SECRECY_NONE)
        return leave_out(filter, node);
    if (!text_equal(text, node->text))
        note_line(filter, node);
    else if (node->value && text_equal(kind, "certificates"))
        return with_certificates(draft, node);
    return text;
}

const char *setup_filter(struct draft *draft, const struct row *copy, const char *bytes,
                         size_t length, struct filtered_file *file, struct error *error)
{
    struct setting_filter filter = {draft, user_setup_rules(copy), file};
    struct toolconf *root = toolconf_read(draft->arena, copy->word[1], bytes, length, error);
    const char *text = root ? toolconf_write(draft->arena, root, filter_node, &filter) : NULL;
    strings_sort(&file->variables);
    return text;
}

void setup_filter_find_moved(struct draft *draft, const struct row *copy, const char *bytes,
                             size_t length)
{
    struct setting_filter filter = {.draft = draft, .rules = user_setup_rules(copy)};
    struct error ignored; /* said when the file is copied */
    struct toolconf *root = toolconf_read(draft->arena, copy->word[1], bytes, length, &ignored);
    if (root)
        toolconf_write(draft->arena, root, note_moved, &filter);
}

const char *user_setup_without_login(struct draft *draft, const char *name, const char *value)
{
    const struct row *tool = draft->notes->setup->table.items;
    if (!strchr(value, '@') && !strstr(value, "://"))
        return value;
    EACH (row, &draft->notes->setup->table) {
        tool = user_setup_starts_tool(row) ? row : tool;
        if (!user_setup_is(row, "variables") ||
            !user_setup_fits(row, text_lower(draft->arena, name)))
            continue;
        const char *clean = scrub_urls(draft->arena, value);
        clean = clean && !scrub_may_have_login(clean) ? clean : NULL;
        struct filtered_file lost = {
            .tool = tool, .path = tool->word[1], .lost_setting = !clean || is_cut(clean)};
        strings_add(draft->arena, &lost.variables, name);
        if (!text_equal(clean, value))
            PUSH(draft->arena, &draft->notes->setup->filtered, lost);
        return clean;
    }
    return value;
}
