/* Holds a rule's words against a command's, which are the checker's values. */
#pragma once

#include "base/text.h"

enum word_fit {
    FIT_NONE,
    FIT_POSSIBLE, /* it depends on words that are not known until the command runs */
    FIT_CERTAIN,
};

/* Both start with the program's base name. Its leading options are passed over: to `grant`
 * something only those that are known to be harmless, and otherwise in every way of reading them.
 */
enum word_fit rule_words_fit(const struct strings *rule, const struct strings *command,
                             bool grants);
