// Pauses in measurement. Any of the program's threads may call these, also one that is not measured.
#pragma once

// pause_begin is hpcimb_pause, and pause_end is hpcimb_unpause.
void pause_begin(void);
void pause_end(void);
