/* Places outside the workspace where even a new file does harm, since the host runs or obeys it. */
#pragma once

#include "policy/checker/evaluation.h"

/* `path` is exact, clean and absolute. */
bool autorun_covers(struct judge *judge, const char *path);
