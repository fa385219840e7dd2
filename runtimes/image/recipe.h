/* The Dockerfiles that qodersbx builds, its own and a trusted project's: what each needs, and its
 * text in a form that every engine takes. */
#pragma once

#include "base/map.h"
#include "formats/dockerfile.h"

/* What an engine is sent. The project's files have a folder of their own, and each source is
 * rewritten to lead there, so that "COPY . ." takes nothing of ours. */
#define RECIPE_FILE "qodersbx.Dockerfile"
#define RECIPE_HEREDOCS "heredocs"
#define RECIPE_CONTEXT "context"

/* What an instruction reads from the context. */
struct recipe_source {
    unsigned line;
    const char *pattern;
};

struct recipe_file {
    const char *name;
    const char *content;
};

struct recipe {
    const char *context; /* relative to the workspace */
    /* Of the stages that the last one needs. */
    VECTOR(struct recipe_source) sources;
    struct strings images;     /* may hold DOCKERFILE_UNKNOWN */
    struct strings all_images; /* with those of the other stages, which some engines build too */
    const char *frontend; /* the image that reads it, where Docker's own reader may not; or NULL */
    VECTOR(struct recipe_file) files; /* the here-documents, then RECIPE_FILE */
};

/* What is known only once the images are here and the context is listed. */
struct recipe_facts {
    struct map environments;  /* from each image to the strings of its ENV */
    struct strings unmatched; /* the sources whose wildcards fit nothing */
};

/* "FROM qodersbx" stands for the default image. While `facts` is NULL, `files` is not final. An
 * error reads "line N: ...". */
bool recipe_read(struct arena *arena, const char *text, const struct recipe_facts *facts,
                 struct recipe *recipe, struct error *error);

const char *recipe_default_text(void);
/* Holds a hash of the text, so that a change makes another image. */
const char *recipe_default_tag(struct arena *arena);
/* The image that the default is built on. */
const char *recipe_default_base(struct arena *arena);
/* The ARGs that need no declaration before the first FROM, such as TARGETARCH=amd64. */
struct strings recipe_platform(struct arena *arena);

/* heredoc.c: Docker before 23 and Podman before 4.8 know no here-documents. */
/* What follows RUN and its flags, for the same effect without them. */
const char *heredoc_command(struct arena *arena, char escape, const struct dockerfile_step *step);
/* The same for COPY and ADD, whose here-documents become files of the recipe. */
const char *heredoc_sources(struct arena *arena, const struct dockerfile_scope *scope,
                            const struct dockerfile_step *step, struct recipe *recipe,
                            struct error *error);
