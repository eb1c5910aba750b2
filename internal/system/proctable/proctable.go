// Package proctable reads the kernel's table of processes. Without a /proc it finds none.
package proctable

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

// Process is one row.
type Process struct {
	PID, Parent, Group int
	Started            uint64 // in ticks since boot
}

// File returns the path of a file that describes a process.
func File(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// Find returns a process, or zeros if it is gone.
func Find(pid int) Process {
	const parentField, groupField, startField = 1, 2, 19 // after its name, which may hold any bytes
	stat, _ := os.ReadFile(File(pid, "stat"))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startField {
		return Process{}
	}
	p := Process{PID: pid}
	p.Parent, _ = strconv.Atoi(fields[parentField])
	p.Group, _ = strconv.Atoi(fields[groupField])
	p.Started, _ = strconv.ParseUint(fields[startField], 10, 64)
	return p
}

// All returns the processes of this host.
func All() (all []Process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if p := Find(pid); p.PID != 0 {
			all = append(all, p)
		}
	}
	return all
}
