/* Git writes through a link in its own folder: with logs/HEAD leading to ~/.bashrc, the user's next
 * commit would add a line of the command's choice there. Git itself makes no such link. */
#pragma once

#include "policy/plan/review.h"

/* Before a command: notes the links that the user has in a repository's folder. */
void git_links_note(struct draft *draft, const char *folder);
/* Removes all others, and opens up folders that were closed to a review. */
void git_links_review(struct review *review, const char *folder);
