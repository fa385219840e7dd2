/* The tools that a server has listed, and which of them may be called. */
#pragma once

#include "base/map.h"
#include "front/mcp/mcp_server.h"

enum { CATALOGUE_MOST_TOOLS = 5000, CATALOGUE_MOST_PAGES = 1000 };

struct catalogue {
    const struct mcp_server *server; /* set first */
    struct arena arena;
    struct map refusals; /* by name; empty for a tool that is offered */
    struct map told;     /* withheld names that the user has heard of */
    struct arena told_arena;
};

/* A response to tools/list as a tree, in which each tool has a name; NULL on an error. */
struct json *catalogue_read_page(struct arena *arena, const struct jsonrpc *response,
                                 struct error *error);
/* Notes the page's tools, and removes the withheld ones, whose number it adds to `removed`. */
bool catalogue_filter(struct catalogue *catalogue, struct arena *arena, struct json *page,
                      size_t *removed, struct error *error);
bool catalogue_offers(const struct catalogue *catalogue, const char *name);
/* At the tier full, the server answers for a name that it has not listed and nobody denies. */
bool catalogue_passes_unlisted(const struct catalogue *catalogue, const char *name);
/* Why it is not offered; NULL if there is no such tool. */
const char *catalogue_refusal(const struct catalogue *catalogue, const char *name);
void catalogue_forget(struct catalogue *catalogue);
void catalogue_free(struct catalogue *catalogue);
/* `refusal` is NULL for a call that went to the server. */
void catalogue_log_call(const struct catalogue *catalogue, const char *name, const char *refusal);
