#include "run/github_login.h"

#include "base/event.h"
#include "base/process.h"
#include "policy/settings/layer.h"

#include <string.h>

enum { ANSWER_MS = 30000 }; /* a keyring may ask to be unlocked */

static const char origin[] = "preset github";

static bool has_token(const struct setting_list *variables)
{
    EACH (variable, variables)
        if (text_starts_with(variable->value, "GH_TOKEN") ||
            text_starts_with(variable->value, "GITHUB_TOKEN"))
            return true;
    return false;
}

static bool wants_token(const struct settings *settings)
{
    EACH (variable, &settings->set_env)
        if (text_equal(variable->origin, origin))
            return !has_token(&settings->set_env) && !has_token(&settings->pass_env);
    return false;
}

void github_login_apply(struct arena *arena, const struct settings **settings)
{
    const char *gh =
        wants_token(*settings) ? process_find(arena, "gh", &(*settings)->writable) : NULL;
    const char *arguments[] = {gh, "auth", "token", "--hostname", "github.com", NULL};
    AUTO_BUFFER struct buffer output = {0};
    struct error error;
    int status = gh ? process_capture(arguments, ANSWER_MS, &output, false, &error) : 1;
    const char *token = text_trim(arena, buffer_text(&output));
    if (status < 0)
        event_warning("%s, so git has no login for GitHub; set GH_TOKEN", error.text);
    if (status != 0 || !*token || strpbrk(token, " \n"))
        return;
    struct settings *copy = arena_alloc(arena, sizeof *copy);
    *copy = **settings;
    copy->set_env = (struct setting_list){0};
    PUSH(arena, &copy->set_env,
         (struct setting){arena_format(arena, "GH_TOKEN=%s", token), origin});
    layer_add_items(arena, &copy->set_env, &(*settings)->set_env);
    *settings = copy;
}
