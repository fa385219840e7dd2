/* The former name of walk.h. */
#pragma once

#include "policy/plan/walk.h"

enum { SURVEY_MAX_PATH = WALK_MAX_PATH };
