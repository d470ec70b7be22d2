/* Ferry's version, and what every installed header starts and ends with. */
#ifndef FERRY_VERSION_H
#define FERRY_VERSION_H

#define FERRY_VERSION_MAJOR 0
#define FERRY_VERSION_MINOR 3
#define FERRY_VERSION_PATCH 0

/* For comparisons: 1.2.3 is 10203. */
#define FERRY_VERSION                                                                              \
  (10000 * FERRY_VERSION_MAJOR + 100 * FERRY_VERSION_MINOR + FERRY_VERSION_PATCH)

/* What stands between these has C linkage, and is all that libferry.so exports. */
#ifdef __cplusplus
#define FERRY_API_BEGIN _Pragma("GCC visibility push(default)") extern "C" {
#define FERRY_API_END                                                                              \
  }                                                                                                \
  _Pragma("GCC visibility pop")
#else
#define FERRY_API_BEGIN _Pragma("GCC visibility push(default)")
#define FERRY_API_END _Pragma("GCC visibility pop")
#endif

#endif
