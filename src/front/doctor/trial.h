/* One backend put to the test: a real sandbox on a throwaway workspace, with a command in it. */
#pragma once

#include "formats/json.h"
#include "front/doctor/fixture.h"
#include "runtimes/runtime.h"

/* {name, usable, detail, proofs}, with no proofs yet. */
struct json *trial_report(struct arena *arena, const char *name, bool usable, const char *detail);
/* Returns such a report, with proofs if the folders allow for them. It changes the process as
 * fixture_set() does, so each trial needs its own. */
struct json *trial_run(struct arena *arena, const struct runtime *runtime,
                       struct settings *settings, const struct fixture_folders *folders);
