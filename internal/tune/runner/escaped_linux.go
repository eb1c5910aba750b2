package runner

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/hpcimb/hpcimb/internal/system/proctable"
)

// adopt makes the run's orphans our children, so that none can be lost from sight.
func (t *processTree) adopt() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // without it, the group is still ended
	t.earlier = map[int]bool{}
	for _, p := range processesByParent()[os.Getpid()] {
		t.earlier[p.PID] = true
	}
}

// escaped lists the run's processes outside its group, as MPI's ranks are. It reaps the orphans that have ended.
func (t *processTree) escaped() (pids []int) {
	children, leader := processesByParent(), t.leader.Pid
	for queue := children[os.Getpid()]; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		if t.earlier[p.PID] {
			continue
		}
		queue = append(queue, children[p.PID]...)
		delete(children, p.PID)
		if p.PID != leader {
			if reaped, _ := unix.Wait4(p.PID, nil, unix.WNOHANG, nil); reaped == p.PID {
				continue
			}
		}
		if p.Group != leader {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

func processesByParent() map[int][]proctable.Process {
	children := map[int][]proctable.Process{}
	var info unix.Siginfo
	if unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == unix.ECHILD {
		return children // the usual case, which saves reading a large node's table
	}
	for _, p := range proctable.All() {
		children[p.Parent] = append(children[p.Parent], p)
	}
	return children
}
