#include "pause.h"

void pause_begin(void) {}

void pause_end(void) {}
