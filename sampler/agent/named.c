#include "named.h"

uint64_t named_start(const char *name, size_t length) { return (void)name, (void)length, 0; }
void named_stop(uint64_t id) { (void)id; }
void named_yield(uint64_t id) { (void)id; }
void named_resume(uint64_t id) { (void)id; }
