/* The promises that `doctor --verify` tests, each as one or more attempts from inside. */
#pragma once

#include "formats/json.h"
#include "front/doctor/fixture.h"
#include "policy/plan/plan.h"

struct proofs {
    VECTOR(struct proof_step) steps;
    bool is_remote;
    struct strings arguments; /* for self_test_all() */
};

/* Lists the attempts, and makes their controls on the host. */
struct proofs proofs_prepare(struct arena *arena, const struct fixture *fixture,
                             const struct plan *plan);
/* From the marks that the attempts printed: an array of {name, claim, held, controlled, detail}. */
struct json *proofs_judge(struct arena *arena, const struct proofs *proofs, const char *marks);
