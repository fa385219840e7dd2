/* Init's first stage under lxc-attach, LXD or Incus, as the container's root. */
#pragma once

/* Reads a struct root_plan, builds the sandbox, and serves in its new PID namespace. With
 * `staged_plan`, its path, the host has seen to the ids and sources, and the link is relayed. */
_Noreturn void enter_container(const char *staged_plan);
