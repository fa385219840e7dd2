/* What the PowerShell and CMD targets check of any input. */
#pragma once

#include "policy/checker/judge.h"

#include <stdlib.h>

static int fuzz_windows_judge(enum shell_kind shell, const uint8_t *bytes, size_t length)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings environment = text_split(&arena, "OUT=build|USERPROFILE=C:\\Users\\dev", "|");
    struct judge_context context = {.workspace = "/no/project",
                                    .folder = "/no/project",
                                    .home = "/no",
                                    .environment = &environment};
    struct verdict verdict;
    judge_script(&arena, &context, shell, (const char *)bytes, length, &verdict);
    bool is_safe = verdict.class == CLASS_SAFE;
    /* Safe means understood and harmless; anything else comes with its reason. */
    if (is_safe ? !verdict.parsed || verdict.destroys_workspace_files : !verdict.findings.count)
        abort();
    return 0;
}
