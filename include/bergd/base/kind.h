/* The two kinds of thing that share the names of a namespace. */
#pragma once

/* These numbers are stored. */
enum kind {
    KIND_TABLE = 0,
    KIND_VIEW = 1,
};

static inline const char *kind_noun(enum kind kind)
{
    return kind == KIND_VIEW ? "view" : "table";
}

/* The noun, to begin a sentence with. */
static inline const char *kind_title(enum kind kind)
{
    return kind == KIND_VIEW ? "View" : "Table";
}
