// The observer thread, as the program's threads see it. All of these leave errno alone.
#pragma once
#include "core/settings.h"

// observer_start_anew starts the observer of a new process image, with a file of its own.
void observer_start_anew(void);

// observer_wake ends the observer's doze, if it is dozing. It is safe in the handler.
void observer_wake(void);

// observer_ring has the observer make a round now.
void observer_ring(void);
bool observer_running(void);

// observer_dormant reports whether the process is still too young to be observed.
bool observer_dormant(void);

// observer_attend precedes a new thread. It returns false if measuring has ended.
bool observer_attend(void);

// observer_pause has all that is measured written out, with the given ending, and then nothing
// more until observer_resume.
void observer_pause(enum ending ending);
void observer_resume(void);

// observer_stop ends the thread. If it returns true, observer_start_again must follow.
bool observer_stop(void);
void observer_start_again(void);

// observer_finish has all written out, and ends the measuring.
void observer_finish(void);

// observer_step_aside ends the thread without a write, if it returns true. It comes back at observer_come_back,
// when it is needed, or once the program has run on for a while, which the handler tells by observer_tick.
bool observer_step_aside(void);
void observer_come_back(void);
void observer_tick(void);
