/* The files of src/console, which the build turns into C. */
#pragma once

struct console_file {
    const char *name;
    const unsigned char *text;
};

/* Ends with a row with no name. */
extern const struct console_file console_files[];
