/* The three-way merge of one text, by `git merge-file`, outside any repository and with no
 * configuration. */
#pragma once

#include "base/buffer.h"
#include "policy/settings/settings.h"

/* NULL on a conflict, with its cause as the error. */
const char *text_merge(struct arena *arena, const struct settings *settings,
                       const struct buffer *ours, const struct buffer *base,
                       const struct buffer *theirs, struct error *error);
