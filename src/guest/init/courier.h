/* Unpacks what the host sends to a sandbox on another machine, and sends back what has changed. It
 * runs as any command does, and the host trusts it no more than one. */
#pragma once

/* `arguments` follow COURIER_OPTION. Returns the exit status. */
int courier_run(char **arguments);
