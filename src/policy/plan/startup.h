/* The files in the home folder that the host runs: shells' start-up files, services and the like.
 */
#pragma once

#include "policy/plan/review.h"

/* Makes those that a sandbox could write read-only. */
void startup_guard(struct draft *draft);
/* Names, once, each that has appeared or now leads elsewhere. */
void startup_review(struct review *review);
