#include "policy/settings/variables.h"

#include "base/event.h"
#include "base/path.h"
#include "policy/settings/expand.h"

#include <string.h>

/* NULL if it is unset or blank. */
static char *trimmed(struct arena *arena, const char *name)
{
    const char *value = text_from_environment(name);
    char *text = value ? text_trim(arena, value) : NULL;
    return text && *text ? text : NULL;
}

static struct strings comma_list(struct arena *arena, const char *name)
{
    const char *value = text_from_environment(name);
    struct strings parts = value ? text_split(arena, value, ",") : (struct strings){0};
    struct strings items = {0};
    EACH (part, &parts) {
        const char *item = text_trim(arena, *part);
        if (*item)
            strings_add(arena, &items, item);
    }
    return items;
}

static bool read_switch(struct arena *arena, struct layer *layer, struct error *error)
{
    const char *name = "QODER_SANDBOX";
    const char *text = trimmed(arena, name);
    if (!text)
        return true;
    const char *state = layer_switch_word(arena, text);
    if (!state && !layer_put(arena, layer, KEY_BACKEND, text, name, error))
        return error_set(error, "%s: \"%.80s\" is not known; choose true, 1, false, 0, %s", name,
                         text, keys_choices(arena, &keys[KEY_BACKEND]));
    return layer_put(arena, layer, KEY_ENABLED, state ? state : "true", name, error);
}

bool variables_read_image(struct arena *arena, struct layer *layer, const char *name,
                          struct error *error)
{
    const char *text = trimmed(arena, name);
    return !text || layer_put(arena, layer, KEY_IMAGE, text, name, error) ||
           error_wrap(error, "%s", name);
}

static bool read_list(struct arena *arena, struct layer *layer, enum key_id id, const char *name,
                      struct error *error)
{
    struct strings items = comma_list(arena, name);
    EACH (item, &items)
        if (!layer_put(arena, layer, id, *item, name, error))
            return error_wrap(error, "%s", name);
    return true;
}

static bool read_mount(struct arena *arena, const char *text, struct layer *layer,
                       struct settings *settings, struct error *error)
{
    const char *origin = "SANDBOX_MOUNTS";
    char *rest = arena_copy(arena, text);
    const char *from = strsep(&rest, ":");
    const char *to = rest ? strsep(&rest, ":") : "";
    const char *mode = rest;
    if (!mode && *to != '/') {
        mode = to;
        to = "";
    }
    bool writable = text_equal(mode, "rw");
    if (!*from || (*to && *to != '/') || (mode && *mode && !writable && !text_equal(mode, "ro")))
        return error_set(error, "expected FROM[:TO][:ro|rw], with an absolute TO");
    if (!strchr("/~$", *from))
        return error_set(error, "the path must be absolute");
    struct path_expansion expansion = {.base = settings->folder, .home = settings->home};
    const char *source = expand_path(arena, &expansion, from, TYPE_PATH, error);
    if (!source)
        return false;
    const char *target = *to ? path_clean(arena, to) : source;
    if (text_equal(source, target))
        return layer_put(arena, layer, writable ? KEY_ALLOW_PATHS : KEY_READ_PATHS, source, origin,
                         error);
    PUSH(arena, &settings->extra_mounts, (struct extra_mount){source, target, writable, origin});
    return true;
}

bool variables_read(struct arena *arena, struct layer *layer, struct settings *settings,
                    struct error *error)
{
    struct strings mounts = comma_list(arena, "SANDBOX_MOUNTS");
    EACH (mount, &mounts)
        if (!read_mount(arena, *mount, layer, settings, error))
            return error_wrap(error, "SANDBOX_MOUNTS: %s", *mount);
    settings->network.proxy_command = trimmed(arena, VARIABLES_PROXY_COMMAND);
    if (trimmed(arena, "SANDBOX_FLAGS"))
        event_warning("SANDBOX_FLAGS is ignored; qodersbx --help lists the options that there are");
    return read_switch(arena, layer, error) &&
           variables_read_image(arena, layer, "QODER_SANDBOX_IMAGE", error) &&
           read_list(arena, layer, KEY_SET_ENV, "SANDBOX_ENV", error) &&
           read_list(arena, layer, KEY_PUBLISH, "SANDBOX_PORTS", error);
}

static void report_assignments(const struct setting_list *winners, const struct setting_list *flags)
{
    EACH (flag, flags) {
        int length = (int)strcspn(flag->value, "=");
        EACH (winner, winners)
            if (strncmp(winner->value, flag->value, (size_t)length) == 0 &&
                winner->value[length] == '=' && !text_equal(winner->value, flag->value))
                event_notice("%s overrides -e %.*s", winner->origin, length, flag->value);
    }
}

void variables_report_overrides(const struct layer *variables, const struct layer *flags)
{
    EACH_KEY (id) {
        const struct value *winner = &variables->values[id];
        const struct value *flag = &flags->values[id];
        if (!winner->text || !flag->text || text_equal(winner->text, flag->text))
            continue;
        if (id == KEY_IMAGE)
            event_notice("%s=%s overrides %s", winner->origin, winner->text, flag->origin);
        else
            event_warning("%s=%s overrides %s", winner->origin, winner->text, flag->origin);
    }
    const struct setting_list *assignments = &variables->values[KEY_SET_ENV].items;
    report_assignments(assignments, &flags->values[KEY_SET_ENV].items);
    report_assignments(assignments, &flags->values[KEY_PASS_ENV].items);
}
