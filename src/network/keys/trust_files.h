/* What clients in the sandbox trust: the user's roots and the sandbox's authority, as a bundle and
 * as Java's store. No private key is written. */
#pragma once

#include "network/keys/authority.h"

bool trust_files_write(const char *folder, const struct authority *authority, struct error *error);
