// mlockall counts the whole address space against `ulimit -l`. The program's limit is for its own memory.
#pragma once

// mlock_all is that system call as the program should see it; it returns a negated error number.
long mlock_all(int flags);
