// A static MPICH needs hwloc, which needs libudev, of which Debian has no static form. hwloc does without a context.
#include <stddef.h>

void *udev_new(void) { return NULL; }
void udev_unref(void) {}
void udev_device_unref(void) {}
void udev_device_get_property_value(void) {}
void udev_device_new_from_subsystem_sysname(void) {}
