// The observer thread, as the program's threads see it. All of these leave errno alone.
#pragma once
#include "core/settings.h"

// observer_start_anew starts the observer of a new process image, with a file of its own.
void observer_start_anew(void);

// observer_wake wakes the observer if it is idle, and so sleeps long. It is safe in the handler.
void observer_wake(void);

// observer_notify has the observer scan the threads now.
void observer_notify(void);
bool observer_running(void);

// observer_commander returns the thread whose order is being carried out, or 0.
long observer_commander(void);

// observer_dormant reports whether the process is still too young to be observed.
bool observer_dormant(void);

// observer_activate precedes a new thread. It returns false if measuring has ended.
bool observer_activate(void);

// observer_pause has all that is measured written out, with the given ending, and then nothing
// more until observer_resume.
void observer_pause(enum ending ending);
void observer_resume(void);

// observer_stop ends the thread. If it returns true, observer_start_again must follow.
bool observer_stop(void);
void observer_start_again(void);

// observer_finish has all written out, and ends the measuring.
void observer_finish(void);

// observer_park ends the thread without a write, if it returns true. A new one starts at observer_unpark, when it is
// needed, or once the program has run on for a while, which the handler tells by observer_tick.
bool observer_park(void);
void observer_unpark(void);
void observer_tick(void);
