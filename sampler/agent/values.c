#include "values.h"

void values_record(const char *name, size_t length, double value) { (void)name, (void)length, (void)value; }

void values_step(void) {}
