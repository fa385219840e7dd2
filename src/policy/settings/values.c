#include "policy/settings/values.h"

static struct setting_list written_limits(struct arena *arena, const struct value *values)
{
    static const enum key_id ids[] = {KEY_MEMORY, KEY_CPUS, KEY_PIDS};
    struct setting_list list = {0};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        const struct value *value = &values[ids[i]];
        if (value->number)
            PUSH(arena, &list, (struct setting){value->text, value->origin});
    }
    return list;
}

void values_copy(struct arena *arena, const struct value *values, struct settings *settings)
{
    settings->written_limits = written_limits(arena, values);
    settings->lxc_name = values[KEY_LXC_NAME].text;
    settings->lxc_path = values[KEY_LXC_PATH].text;
    settings->kubernetes = (struct kubernetes_settings){
        .context = values[KEY_KUBERNETES_CONTEXT].text,
        .namespace = values[KEY_KUBERNETES_NAMESPACE].text,
        .runtime_class = values[KEY_KUBERNETES_RUNTIME_CLASS].text,
        .node_selector = values[KEY_KUBERNETES_NODES].items,
        .start_timeout_ms = values[KEY_KUBERNETES_TIMEOUT].number,
    };
    settings->allow_paths = values[KEY_ALLOW_PATHS].items;
    layer_add_items(arena, &settings->read_paths, &values[KEY_READ_PATHS].items);
    layer_add_items(arena, &settings->deny_paths, &values[KEY_DENY_PATHS].items);
    settings->unhide_paths = values[KEY_UNHIDE_PATHS].items;
    settings->vcs = (enum vcs_mode)values[KEY_VCS].number;
    settings->vcs_origin = values[KEY_VCS].origin;
    settings->devices = values[KEY_DEVICES].items;
    if (values[KEY_GPUS].number)
        settings->gpus = (struct setting){"true", values[KEY_GPUS].origin};
    settings->pass_env = values[KEY_PASS_ENV].items;
    settings->set_env = values[KEY_SET_ENV].items;
    settings->env_files = values[KEY_ENV_FILES].items;
    settings->pass_fds = values[KEY_PASS_FDS].items;
    settings->limits = (struct limits){
        .memory_bytes = values[KEY_MEMORY].number,
        .milli_cpus = (unsigned)values[KEY_CPUS].number,
        .pids = (unsigned)values[KEY_PIDS].number,
        .timeout_ms = values[KEY_TIMEOUT].number,
    };
    settings->idle_timeout_ms = values[KEY_IDLE_TIMEOUT].number;
    settings->checkpoint = (struct checkpoint_settings){
        .mode = (enum checkpoint_mode)values[KEY_CHECKPOINT].number,
        .max_file_bytes = values[KEY_CHECKPOINT_FILE_SIZE].number,
        .max_total_bytes = values[KEY_CHECKPOINT_TOTAL_SIZE].number,
        .keep = (unsigned)values[KEY_CHECKPOINT_KEEP].number,
    };
    settings->commands = (struct command_settings){
        .dangerous = (enum dangerous_action)values[KEY_DANGEROUS].number,
        .has_allow_list = values[KEY_ALLOW_COMMANDS].is_set,
        .allow = values[KEY_ALLOW_COMMANDS].items,
        .deny = values[KEY_DENY_COMMANDS].items,
        .rules = values[KEY_RULES].items,
    };
    settings->review = (struct review_settings){
        .url = values[KEY_REVIEW_URL].text,
        .model = values[KEY_REVIEW_MODEL].text,
        .api_key_variable = values[KEY_REVIEW_KEY].text,
    };
    settings->task.name = values[KEY_TASK].text;
    settings->task.checks = values[KEY_CHECKS].items;
    settings->serve =
        (struct serve_settings){values[KEY_SERVE_LISTEN].text, values[KEY_SERVE_FOLDERS].items,
                                values[KEY_SERVE_COMMANDS].items};
    settings->mcp = (struct mcp_settings){
        .tier = (enum mcp_tier)values[KEY_MCP_TIER].number,
        .tier_origin = values[KEY_MCP_TIER].origin,
        .allow_tools = values[KEY_ALLOW_TOOLS].items,
        .deny_tools = values[KEY_DENY_TOOLS].items,
        .timeout_ms = values[KEY_MCP_TIMEOUT].number,
    };
    settings->events.path = values[KEY_EVENTS].text;
    settings->audit.keep_ms = values[KEY_AUDIT_KEEP].number;
    settings->audit.syslog = values[KEY_AUDIT_SYSLOG].number;
    settings->tool_sandboxing = values[KEY_TOOL_SANDBOXING].number;
    settings->unattended = values[KEY_UNATTENDED].number;
}
