/* Init's first stage under lxc-attach, as the container's root. */
#pragma once

/* Reads a struct root_plan, builds the sandbox, and serves in its new PID namespace. */
_Noreturn void enter_container(void);
