#pragma once

#ifdef __cplusplus
extern "C" {
#endif

void scale(float* values, float factor);
const char* greeting(void);

// A source that nothing refers to sets this when it is loaded.
extern int registered_arch;

#ifdef __cplusplus
}
#endif
