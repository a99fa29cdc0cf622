/* Each kind of section has a file, with its table of settings and the checks that span lines. */
#pragma once

#include "bergd/config/section.h"

/* Each ends with a row that has no key. */
extern const struct setting server_settings[];
extern const struct setting warehouse_settings[];
extern const struct setting issuer_settings[];
extern const struct setting principal_settings[];
extern const struct setting webhook_settings[];

/* Adds the section to `config`, which already has those of the kinds listed before its own. */
typedef bool section_reader(const struct section *section, struct config *config,
                            struct error *err);

section_reader read_server;
section_reader read_warehouse;
section_reader read_storage;
section_reader read_issuer;
section_reader read_principal;
section_reader read_webhook;

/* Gives the warehouse its roots and the settings of its store, from its `location`. */
bool warehouse_finish(const struct section *section, const struct config *config,
                      struct warehouse_config *warehouse, struct error *err);

/* The name is a segment of every URL, which clients paste in unescaped. */
bool warehouse_check_name(const char *name, struct error *err);

/* Appends it, with no check. */
void warehouse_enlist(struct arena *arena, struct config *config,
                      const struct warehouse_config *warehouse);

/* A principal needs a way to sign in, unless another acts for it. */
bool check_can_sign_in(const struct section *section, const struct config *config,
                       struct error *err);

/* Each is on `*`, or on a warehouse that the file has or that the API may add. */
bool check_grants(const struct section *section, const struct config *config, const char *key,
                  const struct strings *grants, struct error *err);
