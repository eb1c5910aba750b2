/* C that is linked with Fortran, and looks like it. */
static int private_(int x) { return x + 1; }
int wrapped(int x) { return private_(x); }
int wrapped_(int *x) { return wrapped(*x); }
