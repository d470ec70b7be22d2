/* For the few things of other libraries that no setting reaches. */
#ifndef FERRY_REDIRECT_H
#define FERRY_REDIRECT_H

typedef void ferry_any_function(void);

/* Sends the calls of `function` to `replacement`, in each loaded library whose path holds
 * `library`. Other callers are not affected, as they would be by a function of the same name.
 * With the function's `address`, this includes calls through pointers that the library keeps.
 * Does nothing unless the loader is glibc's, on x86-64, AArch64 or POWER. */
void ferry_redirect(const char *library, const char *function, const void *address,
                    ferry_any_function *replacement);

#endif
