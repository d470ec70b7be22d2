/* For the few faults of other libraries that no setting avoids. */
#ifndef FERRY_REDIRECT_H
#define FERRY_REDIRECT_H

typedef void ferry_any_function(void);

/* Sends the calls of `function` to `replacement`, in each loaded library whose path holds
 * `library`. Other callers are not affected, as they would be by a function of the same name.
 * Does nothing unless the loader is glibc's, on x86-64, AArch64 or POWER. */
void ferry_redirect(const char *library, const char *function, ferry_any_function *replacement);

#endif
