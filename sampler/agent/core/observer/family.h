// A process pool ends its workers with SIGTERM as soon as their last task is done. So that this
// loses nothing, a process that is about to do so first has the worker's observer write all it has.
#pragma once
#include "core/settings.h"

// family_prepare precedes a fork.
void family_prepare(void);

// family_bell returns the word on which this process's observer is to sleep.
_Atomic uint32_t *family_bell(void);

// These are for the observer.
void family_enrol(void);
bool family_asked(void);
void family_answer(void);
