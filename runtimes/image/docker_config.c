#include "runtimes/image/docker_config.h"

#include "base/event.h"
#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "formats/domain.h"
#include "formats/json_lenient.h"
#include "policy/settings/reader.h"

#include <string.h>

static const char *const proxy_kinds[] = {"http", "https", "ftp", "all", "no"};

const char *docker_config_path(struct arena *arena, const char *name)
{
    const char *folder = text_from_environment("DOCKER_CONFIG");
    return path_join(arena, folder ?: path_join(arena, state_home_folder(arena), ".docker"), name);
}

const struct json *docker_config_read(struct arena *arena, const char *path)
{
    size_t length;
    struct json_document document;
    struct error error;
    const char *text = file_read(arena, path, READER_MAX_BYTES, &length);
    if (!text && reader_is_missing())
        return NULL;
    if (!text)
        reader_explain(path, &error);
    else if (json_lenient_parse(arena, text, length, &document, &error))
        return document.root;
    else
        error_prepend(&error, "%s", path);
    event_warning("%s; its logins and proxies are not used", error.text);
    return NULL;
}

static bool is_on_loopback(const char *url)
{
    const char *at = strrchr(url, '@');
    struct domain proxy;
    return domain_parse_loosely(at ? at + 1 : url, &proxy) &&
           (text_equal(proxy.name, "localhost") || text_equal(proxy.name, "::1") ||
            (proxy.is_address && text_starts_with(proxy.name, "127.")));
}

static const char *own_proxy(struct arena *arena, const char *name, bool has_own_loopback)
{
    const char *upper = text_upper(arena, name);
    const char *value = text_from_environment(name) ?: text_from_environment(upper);
    if (!value || !has_own_loopback || text_equal(name, "no_proxy") || !is_on_loopback(value))
        return value;
    event_notice("the build goes without %s, since Docker's builds cannot reach this host's "
                 "loopback; name a proxy that they can reach under \"proxies\" in %s",
                 upper, docker_config_path(arena, "config.json"));
    return NULL;
}

struct strings docker_config_proxies(struct arena *arena, const char *daemon)
{
    const struct json *config = docker_config_read(arena, docker_config_path(arena, "config.json"));
    const struct json *all = json_get(config, "proxies");
    const struct json *chosen = json_get(all, daemon ?: "default") ?: json_get(all, "default");
    struct strings variables = {0};
    for (size_t i = 0; i < COUNT_OF(proxy_kinds); i++) {
        const char *name = arena_format(arena, "%s_proxy", proxy_kinds[i]);
        const char *value =
            chosen ? json_get_text(chosen, arena_format(arena, "%sProxy", proxy_kinds[i]))
                   : own_proxy(arena, name, daemon != NULL);
        if (value && *value)
            STRINGS_ADD(arena, &variables, arena_format(arena, "%s=%s", name, value),
                        arena_format(arena, "%s=%s", text_upper(arena, name), value));
    }
    return variables;
}
