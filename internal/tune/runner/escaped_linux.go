package runner

import (
	"bytes"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// adopt makes the run's orphans our children, so that none can be lost from sight.
func (t *processTree) adopt() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // without it, the group is still ended
	t.earlier = map[int]bool{}
	for _, p := range processesByParent()[os.Getpid()] {
		t.earlier[p.pid] = true
	}
}

// escaped lists the run's processes outside its group, as MPI's ranks are. It reaps the orphans that have ended.
func (t *processTree) escaped() (pids []int) {
	children, leader := processesByParent(), t.leader.Pid
	for queue := children[os.Getpid()]; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		if t.earlier[p.pid] {
			continue
		}
		queue = append(queue, children[p.pid]...)
		delete(children, p.pid)
		if p.pid != leader {
			if reaped, _ := unix.Wait4(p.pid, nil, unix.WNOHANG, nil); reaped == p.pid {
				continue
			}
		}
		if p.group != leader {
			pids = append(pids, p.pid)
		}
	}
	return pids
}

type process struct{ pid, group int }

func processesByParent() map[int][]process {
	children := map[int][]process{}
	var info unix.Siginfo
	if unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == unix.ECHILD {
		return children // the usual case, which saves reading a large node's table
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 2 {
			parent, _ := strconv.Atoi(fields[1])
			group, _ := strconv.Atoi(fields[2])
			children[parent] = append(children[parent], process{pid, group})
		}
	}
	return children
}
