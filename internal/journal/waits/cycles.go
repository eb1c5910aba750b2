package waits

import (
	"container/heap"

	"github.com/hpcimb/hpcimb/cct"
)

// walk passes through a graph in an order in which every event comes after what it needs.
type walk struct {
	*window
	at      []int32 // for each lane, the event that it has entered and not left, or its End
	checked []int32 // for each lane, how many needs of that event are known to be reached
	// joinChecked is the same for each join, which is reached when that is all of them.
	joinChecked []int32
	// The lanes that wait for an event's entry form a list, which starts at firstWaiter and goes on in nextWaiter.
	firstWaiter, nextWaiter []int32
	blockedOn               []int32 // for each lane, that event
	ready                   []int32
	stack                   []cct.Point
}

// breakCycles takes needs from events until none needs itself. Wrong matches can make a cycle, and so can possible
// needs that were judged by two clocks.
//
// When all lanes are blocked, the event that exited first waits for something that was entered after its exit. That
// need is taken from it.
func (w *window) breakCycles() {
	k := walk{window: w, at: make([]int32, len(w.Lanes)), checked: make([]int32, len(w.Lanes)),
		joinChecked: make([]int32, len(w.Joins)), firstWaiter: make([]int32, len(w.Events)),
		nextWaiter: make([]int32, len(w.Lanes)), blockedOn: make([]int32, len(w.Lanes))}
	for i := range k.firstWaiter {
		k.firstWaiter[i] = none
	}
	for i, lane := range w.Lanes {
		k.at[i] = lane.First
		k.ready = append(k.ready, int32(i))
	}
	k.run()
	blocked := &queue[int32]{less: func(a, b int32) bool { return w.exit(a) < w.exit(b) }}
	for i, lane := range w.Lanes {
		if k.at[i] < lane.End {
			heap.Push(blocked, k.at[i])
		}
	}
	for blocked.Len() > 0 {
		event := heap.Pop(blocked).(int32)
		lane := w.details[event].lane
		if k.at[lane] == event {
			k.unblock(lane)
			k.run()
		}
		if k.at[lane] < w.Lanes[lane].End {
			heap.Push(blocked, k.at[lane])
		}
	}
}

// run takes each ready lane as far as it can go.
func (k *walk) run() {
	for len(k.ready) > 0 {
		lane := k.ready[len(k.ready)-1]
		k.ready = k.ready[:len(k.ready)-1]
		for k.at[lane] < k.Lanes[lane].End && k.canLeave(lane) {
			k.at[lane]++
			k.checked[lane] = 0
			if k.at[lane] < k.Lanes[lane].End {
				k.wake(k.at[lane])
			}
		}
	}
}

// canLeave reports whether all that a lane's event needs has been entered. If not, the lane starts to wait.
func (k *walk) canLeave(lane int32) bool {
	for _, p := range k.Points(k.Events[k.at[lane]].Needs)[k.checked[lane]:] {
		if event := k.notEntered(p); event != none {
			k.blockedOn[lane], k.nextWaiter[lane] = event, k.firstWaiter[event]
			k.firstWaiter[event] = lane
			return false
		}
		k.checked[lane]++
	}
	return true
}

// notEntered returns an event of a point that has not been entered, or none.
func (k *walk) notEntered(p cct.Point) int32 {
	k.stack = append(k.stack[:0], p)
	for {
		top := k.stack[len(k.stack)-1]
		if top >= 0 && k.at[k.details[top].lane] < int32(top) {
			return int32(top)
		}
		if top < 0 {
			if rest := k.Points(k.Joins[^top].Needs)[k.joinChecked[^top]:]; len(rest) > 0 {
				k.stack = append(k.stack, rest[0])
				continue
			}
		}
		k.stack = k.stack[:len(k.stack)-1]
		if len(k.stack) == 0 {
			return none
		}
		k.joinChecked[^k.stack[len(k.stack)-1]]++
	}
}

func (k *walk) wake(event int32) {
	for lane := k.firstWaiter[event]; lane != none; lane = k.nextWaiter[lane] {
		k.ready = append(k.ready, lane)
	}
	k.firstWaiter[event] = none
}

// unblock takes from a lane's event the need at which it is blocked.
func (k *walk) unblock(lane int32) {
	e := &k.Events[k.at[lane]]
	at := e.Needs.First + k.checked[lane]
	e.Unmatched = e.Unmatched || k.reasons[at].certain
	e.Needs.End--
	k.Needs[at], k.reasons[at] = k.Needs[e.Needs.End], k.reasons[e.Needs.End]
	k.wake(k.blockedOn[lane]) // the others on its list go back to it
}
