#include "policy/settings/snapshot.h"

#include "policy/settings/layer.h"

#include <string.h>

enum { SNAPSHOT_VERSION = 2 };

/* One walk over the fields serves both ways: it writes if there is an `out`, and else reads. */
struct snapshot_walk {
    struct buffer *out;
    struct arena *arena;
    const char *next;
    size_t left;
    bool broken;
    bool is_first; /* of the versions */
};

static const char *take(struct snapshot_walk *walk, size_t size)
{
    walk->broken |= size > walk->left;
    if (walk->broken)
        return NULL;
    walk->left -= size;
    walk->next += size;
    return walk->next - size;
}

static void pass_bytes(struct snapshot_walk *walk, void *field, size_t size)
{
    const char *bytes = walk->out ? NULL : take(walk, size);
    if (walk->out)
        buffer_add(walk->out, field, size);
    else if (bytes)
        memcpy(field, bytes, size);
}

/* For a field that holds no pointer. */
#define PASS(walk, field) pass_bytes(walk, field, sizeof *(field))

static void pass_text(struct snapshot_walk *walk, const char **text)
{
    size_t size = *text ? strlen(*text) + 1 : 0;
    PASS(walk, &size);
    const char *bytes = size && !walk->out ? take(walk, size) : NULL;
    if (size && walk->out)
        buffer_add(walk->out, *text, size);
    else if (bytes)
        *text = arena_copy_bytes(walk->arena, bytes, size - 1);
}

static size_t pass_count(struct snapshot_walk *walk, size_t count)
{
    PASS(walk, &count);
    walk->broken |= !walk->out && count > walk->left;
    return walk->broken ? 0 : count;
}

#define PASS_LIST(walk, list, pass_item)                                  \
    for (size_t i = 0, n = pass_count(walk, (list)->count); i < n; i++) { \
        if (!(walk)->out)                                                 \
            PUSH((walk)->arena, list, (__typeof__(*(list)->items)){0});   \
        pass_item(walk, &(list)->items[i]);                               \
    }

static void pass_setting(struct snapshot_walk *walk, struct setting *setting)
{
    pass_text(walk, &setting->value);
    pass_text(walk, &setting->origin);
}

static void pass_settings(struct snapshot_walk *walk, struct setting_list *list)
{
    PASS_LIST(walk, list, pass_setting)
}

static void pass_mount(struct snapshot_walk *walk, struct extra_mount *mount)
{
    pass_text(walk, &mount->source);
    pass_text(walk, &mount->target);
    PASS(walk, &mount->writable);
    pass_text(walk, &mount->origin);
}

static void pass_login(struct snapshot_walk *walk, struct login_folder *login)
{
    pass_text(walk, &login->source);
    pass_text(walk, &login->target);
    pass_text(walk, &login->origin);
}

/* The first release had one number for both sides. */
static void pass_host_port(struct snapshot_walk *walk, struct port_pair *port)
{
    PASS(walk, &port->host);
    if (walk->is_first)
        port->inside = port->host;
    else
        PASS(walk, &port->inside);
}

static void pass_places(struct snapshot_walk *walk, struct settings *settings)
{
    pass_text(walk, &settings->home);
    pass_text(walk, &settings->folder);
    pass_text(walk, &settings->workspace.identity);
    pass_text(walk, &settings->config_folder);
    pass_settings(walk, &settings->allow_paths);
    pass_settings(walk, &settings->read_paths);
    pass_settings(walk, &settings->deny_paths);
    pass_settings(walk, &settings->unhide_paths);
    PASS_LIST(walk, &settings->extra_mounts, pass_mount)
    PASS_LIST(walk, &settings->logins, pass_login)
    PASS_LIST(walk, &settings->writable, pass_text)
    PASS(walk, &settings->vcs);
    pass_text(walk, &settings->vcs_origin);
}

static void pass_backend(struct snapshot_walk *walk, struct settings *settings)
{
    PASS(walk, &settings->trusted);
    pass_text(walk, &settings->recipe);
    PASS(walk, &settings->enabled);
    pass_text(walk, &settings->enabled_origin);
    PASS(walk, &settings->enforced);
    pass_setting(walk, &settings->backend);
    pass_setting(walk, &settings->image);
    PASS(walk, &settings->image_must_be_local);
    PASS(walk, &settings->needs_host_programs);
    pass_text(walk, &settings->lxc_name);
    pass_text(walk, &settings->lxc_path);
    PASS(walk, &settings->limits);
    pass_settings(walk, &settings->written_limits);
    PASS(walk, &settings->idle_timeout_ms);
}

static void pass_network(struct snapshot_walk *walk, struct network_settings *network)
{
    PASS(walk, &network->mode);
    pass_text(walk, &network->origin);
    pass_settings(walk, &network->allow_domains);
    pass_settings(walk, &network->deny_domains);
    PASS_LIST(walk, &network->host_ports, pass_host_port)
    PASS_LIST(walk, &network->published, PASS)
    pass_text(walk, &network->proxy_command);
}

static void pass_commands(struct snapshot_walk *walk, struct settings *settings)
{
    pass_settings(walk, &settings->pass_env);
    pass_settings(walk, &settings->set_env);
    PASS(walk, &settings->checkpoint);
    PASS(walk, &settings->commands.dangerous);
    PASS(walk, &settings->commands.has_allow_list);
    pass_settings(walk, &settings->commands.allow);
    pass_settings(walk, &settings->commands.deny);
    pass_text(walk, &settings->review.url);
    pass_text(walk, &settings->review.model);
    pass_text(walk, &settings->review.api_key_variable);
    PASS(walk, &settings->tool_sandboxing);
    PASS(walk, &settings->unattended);
}

static void pass_asked(struct snapshot_walk *walk, struct layer **layer)
{
    size_t count = pass_count(walk, *layer ? KEY_COUNT : 0);
    walk->broken |= count && count != KEY_COUNT;
    if (!count || walk->broken)
        return;
    if (!walk->out)
        *layer = layer_new(walk->arena, RANK_DEFAULT, NULL);
    EACH_KEY (id) {
        struct value *value = &(*layer)->values[id];
        PASS(walk, &value->is_set);
        pass_text(walk, &value->origin);
        pass_text(walk, &value->spelling);
        pass_text(walk, &value->text);
        PASS(walk, &value->number);
        pass_settings(walk, &value->items);
        PASS(walk, &value->rank);
        PASS(walk, &value->is_untrusted);
        PASS(walk, &value->file_count);
        PASS(walk, &value->file_rank);
    }
}

static void pass_all(struct snapshot_walk *walk, struct settings *settings)
{
    const uint32_t ours[] = {SNAPSHOT_VERSION, sizeof *settings};
    uint32_t head[] = {ours[0], ours[1]};
    PASS(walk, &head);
    /* An agent that the first release started may still be running. */
    walk->is_first = head[0] == 1;
    walk->broken |= !walk->is_first && memcmp(head, ours, sizeof ours) != 0;
    pass_places(walk, settings);
    pass_backend(walk, settings);
    pass_network(walk, &settings->network);
    pass_commands(walk, settings);
    if (walk->is_first) {
        settings->workspace = workspace_at(settings->workspace.identity);
        return;
    }
    pass_settings(walk, &settings->protect_paths);
    pass_settings(walk, &settings->block_env);
    PASS_LIST(walk, &settings->presets, pass_text)
    pass_settings(walk, &settings->commands.rules);
    pass_asked(walk, &settings->asked);
    pass_settings(walk, &settings->env_files);
    PASS(walk, &settings->network.asks);
    pass_settings(walk, &settings->network.keys);
    pass_settings(walk, &settings->network.requests);
    pass_settings(walk, &settings->pass_fds);
    pass_settings(walk, &settings->devices);
    pass_setting(walk, &settings->gpus);
    pass_text(walk, &settings->workspace_named);
    pass_text(walk, &settings->workspace.files);
    pass_text(walk, &settings->workspace.inside);
    PASS(walk, &settings->may_travel);
    pass_text(walk, &settings->kubernetes.context);
    pass_text(walk, &settings->kubernetes.namespace);
    pass_text(walk, &settings->kubernetes.runtime_class);
    pass_settings(walk, &settings->kubernetes.node_selector);
    PASS(walk, &settings->kubernetes.start_timeout_ms);
    pass_text(walk, &settings->events.path);
    PASS(walk, &settings->events.shared_inode);
    PASS(walk, &settings->audit.keep_ms);
    PASS(walk, &settings->audit.syslog);
    pass_text(walk, &settings->audit.session);
    pass_text(walk, &settings->audit.agent);
}

void snapshot_write(const struct settings *settings, struct buffer *out)
{
    struct settings copy = *settings;
    pass_all(&(struct snapshot_walk){.out = out}, &copy);
}

bool snapshot_read(struct arena *arena, const char *bytes, size_t length, struct settings *settings)
{
    struct snapshot_walk walk = {.arena = arena, .next = bytes, .left = length};
    *settings = (struct settings){0};
    pass_all(&walk, settings);
    return !walk.broken && !walk.left;
}
