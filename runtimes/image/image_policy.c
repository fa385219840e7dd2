#include "policy/managed/bounds.h"
#include "policy/settings/project.h"
#include "runtimes/image/image.h"
#include "runtimes/image/recipe.h"

#include <string.h>

bool image_admit_build(struct arena *arena, const struct settings *settings, struct error *error)
{
    if (!settings->recipe)
        return bounds_admit_image(arena, settings,
                                  (struct setting){BOUNDS_DEFAULT_IMAGE, "the default"}, error);
    struct recipe recipe;
    if (!bounds_admit_recipe(arena, settings, error))
        return false;
    if (!recipe_read(arena, settings->recipe, NULL, &recipe, error))
        return error_wrap(error, PROJECT_RECIPE);
    if (recipe.frontend)
        strings_add(arena, &recipe.all_images, recipe.frontend);
    EACH (image, &recipe.all_images) {
        const char *name = text_equal(*image, recipe_default_tag(arena)) ? BOUNDS_DEFAULT_IMAGE
                           : strchr(*image, DOCKERFILE_UNKNOWN) ? "whose name is not known yet"
                                                                : *image;
        if (!bounds_admit_image(arena, settings, (struct setting){name, PROJECT_RECIPE}, error))
            return false;
    }
    return true;
}
