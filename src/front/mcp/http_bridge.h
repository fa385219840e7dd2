/* Carries the messages on the standard streams to a remote server, by Streamable HTTP. */
#pragma once

#include "base/text.h"
#include "formats/domain.h"

bool http_bridge_find_host(const char *url, struct domain *host, struct error *error);
/* Until the input ends. A header is "Name: value", and may name variables. */
bool http_bridge_run(struct arena *arena, const char *url, const struct strings *headers,
                     struct error *error);
