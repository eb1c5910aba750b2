// The observer thread, as the program's threads see it. All of these leave errno alone.
#pragma once
#include "agent.h"

// observer_start_anew starts the observer of a new process image, with a file of its own.
void observer_start_anew(void);

// observer_wake ends the observer's doze, if it is dozing. It is safe in the handler.
void observer_wake(void);

// observer_ring has the observer make a round now.
void observer_ring(void);
bool observer_running(void);

// observer_pause has all that is measured written out, with the given ending, and then nothing
// more until observer_resume.
void observer_pause(enum ending ending);
void observer_resume(void);

// observer_stop ends the thread. If it returns true, observer_start_again must follow.
bool observer_stop(void);
void observer_start_again(void);
