package waits

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal"
	"github.com/hpcimb/hpcimb/internal/store/codec"
)

const storedEpoch = cct.Time(1_700_000_000 * time.Second)

func randomStoredThread(seed uint64, calls int) Thread {
	r := rand.New(rand.NewPCG(seed, 0))
	t := Thread{
		Totals:        []Total{{FunctionNamed("MPI_Send"), 3, 77, 1000, 8000}, {FunctionNamed("MPI_Wait"), 4, 0, 5, 0}},
		Communicators: []Communicator{{77, "MPI_COMM_WORLD", 4, 3}},
		NotUnderstood: NotUnderstood{1, 2, 3},
		Ended:         true,
	}
	now := storedEpoch
	later := func() cct.Time {
		now += 1 + cct.Time(r.IntN(50_000))
		return now
	}
	for range 3 {
		w := Window{From: later()}
		for range calls {
			c := Call{Function: Function(1 + r.IntN(3)), Site: r.Uint64N(4), Entry: later(), Exit: later()}
			if r.IntN(8) == 0 {
				c.NoCoreBefore, c.NoCore = time.Duration(r.IntN(100)), time.Duration(r.IntN(100))
			}
			for range r.IntN(3) {
				o := Operation{
					Kind: Kind(r.IntN(int(CollectiveFile) + 1)), Started: true, Finished: true, Peer: r.IntN(3) - 1,
					Communicator: r.Uint64N(2) << 63, Members: r.IntN(2), Number: r.Uint64N(4),
					Bytes: r.Int64N(2) << 40,
				}
				if r.IntN(2) == 0 {
					o.Started = r.IntN(2) == 0
					o.Finished, o.Request = !o.Started, 1+r.Uint64N(100)
				}
				c.Operations = append(c.Operations, o)
			}
			w.Calls = append(w.Calls, c)
		}
		w.To = later()
		t.Windows = append(t.Windows, w)
	}
	t.Windows[0].From, t.Windows[2].To = 0, 0
	return t
}

func storedJournal(data []byte) cct.Journal { return cct.Journal{Epoch: storedEpoch, Data: data} }

func TestDecodeGivesBackWhatWasEncoded(t *testing.T) {
	for seed := range uint64(20) {
		want := randomStoredThread(seed, 200)
		if got, whole := Decode(storedJournal(Encode(want, storedEpoch))); !whole || !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: whole %v, and the thread differs", seed, whole)
		}
	}
}

func TestOutlineGivesAStretchOfCalls(t *testing.T) {
	thread := randomStoredThread(1, 50)
	o, whole := ReadOutline(storedJournal(Encode(thread, storedEpoch)))
	all := thread.Windows[1]
	if !whole || !slices.Equal(o.CallCounts, []int{50, 50, 50}) || o.Windows[1].To != all.To {
		t.Fatalf("whole %v, counts %v, windows %v", whole, o.CallCounts, o.Windows)
	}
	got, whole := o.Calls(1, all.Calls[10].Entry, all.Calls[20].Entry)
	if !whole || !reflect.DeepEqual(got, all.Calls[10:20]) {
		t.Errorf("got %v, want %v", got, all.Calls[10:20])
	}
}

func TestWindowOfAKilledThreadEndsWithItsLastCall(t *testing.T) {
	last := Call{Function: initialise, Entry: storedEpoch + 5, Exit: storedEpoch + 9}
	data := Encode(Thread{Windows: []Window{{Calls: []Call{last}}}}, storedEpoch)
	got, whole := Decode(storedJournal(data[:len(data)-len(journal.Append(nil, entryEnd))]))
	if !whole || got.Ended || got.Windows[0].To != last.Exit+1 {
		t.Errorf("whole %v, thread %+v", whole, got)
	}
}

func TestOvertakenReceiveRenumbersThoseThatFinishedFirst(t *testing.T) {
	var e windowEncoder
	receive := Operation{Kind: Receive, Started: true, Finished: true, Peer: 1}
	for _, number := range []uint64{0, 1, 2} {
		receive.Number = number
		e.addCall(Call{Operations: []Operation{receive}})
	}
	// The same slots again, with the flag set and a number of 1 where 3 is predicted.
	e.data = append(e.data, 0, 0, 0, 1, 1<<fieldForm|1<<fieldNumber, 2*formOvertaken, 3)
	data := journal.Append(nil, entryWindow, 1, 0, true)
	got, _ := Decode(storedJournal(journal.Append(data, entryCalls, 4, codec.Raw(e.data))))
	var numbers []uint64
	for _, c := range got.Windows[0].Calls {
		numbers = append(numbers, c.Operations[0].Number)
	}
	if want := []uint64{0, 2, 3, 1}; !slices.Equal(numbers, want) {
		t.Errorf("got %v, want %v", numbers, want)
	}
}

func FuzzDecode(f *testing.F) {
	data := Encode(randomStoredThread(1, 5), storedEpoch)
	f.Add(data)
	f.Add(data[:len(data)/2])
	f.Fuzz(func(t *testing.T, data []byte) {
		thread, _ := Decode(storedJournal(data))
		for _, w := range thread.Windows {
			now := w.From
			for _, c := range w.Calls {
				if c.Entry < now || c.Exit < c.Entry || c.NoCore < 0 || c.NoCoreBefore < 0 {
					t.Fatalf("after %d: %+v", now, c)
				}
				now = c.Exit
			}
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	const calls = 20_000
	j := storedJournal(Encode(randomStoredThread(1, calls), storedEpoch))
	for b.Loop() {
		Decode(j)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*3*calls), "ns/call")
}
