/* Keeps what the process holds close to what it uses. Both do nothing unless libc is glibc. */
#pragma once

/* Call once, before any thread starts. */
void heap_setup(void);

/* Gives free pages back to the system, if there has been work. For one thread to call often. */
void heap_trim(void);
