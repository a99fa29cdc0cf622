/* Lists, which show only what the caller may see. */
#pragma once

#include "bergd/base/kind.h"
#include "bergd/catalog/catalog.h"

struct page_request {
    const char *ns;    /* whose children to list; "" is the top */
    const char *after; /* the last name of the page before, or "" */
    size_t size;       /* SIZE_MAX for all */
    enum kind kind;    /* in a list of entries */
};

struct page {
    struct strings names; /* for namespaces, each is the whole of one */
    bool more;
};

/* ERR_NO_NAMESPACE if the namespace is missing. */
bool catalog_list_namespaces(const struct call *call, const struct page_request *request,
                             struct page *ret, struct error *err);
bool catalog_list_entries(const struct call *call, const struct page_request *request,
                          struct page *ret, struct error *err);
