#include "front/mcp/catalogue.h"

#include "base/event.h"
#include "formats/redact.h"
#include "policy/mcp/definitions.h"
#include "policy/plan/draft.h"
#include "run/audit/audit.h"

#include <string.h>

enum { NAMED = 5, LONGEST_NAME = 1024 };

struct json *catalogue_read_page(struct arena *arena, const struct jsonrpc *response,
                                 struct error *error)
{
    struct json *page =
        json_parse_at_most(arena, response->bytes, response->length, JSONRPC_MOST_VALUES, error);
    const struct json *tools = json_get(json_get(page, "result"), "tools");
    size_t count = 0;
    bool is_sound = tools && tools->type == JSON_ARRAY;
    JSON_EACH (tool, tools) {
        const struct json *name = json_get(tool, "name");
        is_sound &= json_text(name) && strlen(name->text) == name->length &&
                    name->length <= LONGEST_NAME && ++count <= CATALOGUE_MOST_TOOLS;
    }
    if (is_sound)
        return page;
    if (page)
        error_set(error, "%.500s",
                  json_get_text(json_get(page, "error"), "message")
                      ?: "it is no list of at most 5000 tools with names");
    error_prepend(error, "cannot read the server's tools");
    return NULL;
}

static struct json *new_record(struct arena *arena, const struct catalogue *catalogue,
                               const char *event, const char *decision)
{
    return audit_record(arena, event, catalogue->server->invocation.settings.workspace.identity,
                        decision);
}

static const char *loggable(struct arena *arena, const char *name)
{
    return redact_text(arena, NULL, arena_format(arena, "%.128s", name));
}

static void tell(struct catalogue *catalogue, struct arena *arena, const struct strings *withheld)
{
    struct json *record = new_record(arena, catalogue, "tools", "sandboxed");
    struct json *list = json_put_array(arena, record, "withheld");
    struct strings names = {0};
    EACH (name, withheld) {
        if (map_get(&catalogue->told, *name) || catalogue->told.count >= CATALOGUE_MOST_TOOLS)
            continue;
        map_add(&catalogue->told_arena, &catalogue->told,
                arena_copy(&catalogue->told_arena, *name));
        strings_add(arena, &names, loggable(arena, *name));
        json_put_text(arena, list, NULL, arena_format(arena, "tool %s", loggable(arena, *name)));
    }
    if (!names.count)
        return;
    event_notice("withheld tools: %s; `qodersbx mcp tools` says why",
                 explain_some(arena, names, NAMED));
    audit_write(arena, record);
}

static void note(struct catalogue *catalogue, const char *name, const char *refusal)
{
    struct arena *own = &catalogue->arena;
    if (!text_equal(map_get(&catalogue->refusals, name), refusal))
        map_put(own, &catalogue->refusals, arena_copy(own, name), arena_copy(own, refusal));
}

bool catalogue_filter(struct catalogue *catalogue, struct arena *arena, struct json *page,
                      size_t *removed, struct error *error)
{
    const struct mcp_server *server = catalogue->server;
    struct json *tools = json_get(json_get(page, "result"), "tools");
    AUTO_DEFINITIONS struct definitions definitions = {0};
    struct strings withheld = {0};
    if (catalogue->refusals.count > CATALOGUE_MOST_TOOLS)
        return error_set(error, "the server has more than %d tools", CATALOGUE_MOST_TOOLS);
    if (!definitions_open(arena, server->definitions, server->label, &definitions, error))
        return false;
    for (struct json *tool = json_first(tools), *next; tool; tool = next) {
        const char *name = json_get_text(tool, "name");
        struct tool_verdict verdict =
            definitions_judge(&definitions, &server->invocation.settings, tool);
        next = tool->next;
        note(catalogue, name,
             verdict.is_offered ? "" : tool_verdict_explain(arena, name, &verdict));
        if (!verdict.is_offered) {
            strings_add(arena, &withheld, name);
            json_remove(tools, tool);
        }
    }
    *removed += withheld.count;
    tell(catalogue, arena, &withheld);
    if (definitions_save(&definitions, error))
        return true;
    catalogue_forget(catalogue);
    return false;
}

bool catalogue_offers(const struct catalogue *catalogue, const char *name)
{
    return text_equal(catalogue_refusal(catalogue, name), "");
}

bool catalogue_passes_unlisted(const struct catalogue *catalogue, const char *name)
{
    AUTO_ARENA struct arena arena = {0};
    const struct settings *settings = &catalogue->server->invocation.settings;
    struct json *tool = json_new(&arena, JSON_OBJECT);
    json_put_text(&arena, tool, "name", name);
    return settings->mcp.tier == TIER_FULL && !catalogue_refusal(catalogue, name) &&
           tool_verdict_of(&arena, settings, tool).is_offered;
}

const char *catalogue_refusal(const struct catalogue *catalogue, const char *name)
{
    return map_get(&catalogue->refusals, name);
}

void catalogue_forget(struct catalogue *catalogue)
{
    arena_free(&catalogue->arena);
    catalogue->refusals = (struct map){0};
}

void catalogue_free(struct catalogue *catalogue)
{
    catalogue_forget(catalogue);
    arena_free(&catalogue->told_arena);
}

void catalogue_log_call(const struct catalogue *catalogue, const char *name, const char *refusal)
{
    AUTO_ARENA struct arena arena = {0};
    struct json *record = new_record(&arena, catalogue, "mcp", refusal ? "refused" : "sandboxed");
    json_put_text(&arena, record, "tool", loggable(&arena, name));
    if (refusal)
        json_put_text(&arena, record, "reason", redact_text(&arena, NULL, refusal));
    audit_write(&arena, record);
}
