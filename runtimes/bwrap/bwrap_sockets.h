/* Under bubblewrap, init starts with no rights over its own network. So the sockets with which it
 * sees refused attempts are opened in there by a child of ours, and go to it with its setup. */
#pragma once

#include "runtimes/runtime.h"

/* Sets instance->sockets, if that works. */
void bwrap_sockets_open(struct instance *instance, pid_t init);
