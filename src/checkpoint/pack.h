/* Writing a checkpoint's archive. */
#pragma once

#include "checkpoint/survey.h"

/* Writes each item that is not `stored` to NUMBER.tar, and notes where. The listing ends up true
 * to the archive, though files change or go meanwhile. With nothing to write there is no archive.
 */
bool pack_survey(struct site *site, struct survey *survey, uint64_t number, struct error *error);
