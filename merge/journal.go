package merge

import (
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal"
	"github.com/hpcimb/hpcimb/internal/store/codec"
)

// storeJournals names a rank's sites, tells its journals their workers, and sets them aside.
func (j *job) storeJournals(r *rank, p *cct.Profile, slots [][]*thread, helpers []*thread) (err error) {
	var journals cct.Journals
	add := func(threads []*thread, number int) {
		for _, t := range threads {
			slices.SortFunc(t.Journals, func(a, b cct.Journal) int { return int(a.Stream - b.Stream) })
			for _, own := range t.Journals {
				own.Process, own.Thread = t.Process, number
				if t.bystander && own.Stream == cct.ThreadStream { // its sleep is no work of the slot's
					own.Thread = -1
				}
				journals.List, r.Streams = append(journals.List, own), append(r.Streams, own.Stream)
			}
		}
	}
	for i, members := range slots {
		add(members, r.Workers[i].Worker.Thread)
	}
	for _, h := range p.Heaps {
		journal.AddHeap(&journals, h)
		r.Streams = append(r.Streams, cct.MemoryStream)
	}
	add(helpers, -1)
	if len(journals.List) == 0 {
		return nil
	}
	r.Streams = slices.Compact(slices.Sorted(slices.Values(r.Streams)))
	for _, s := range p.Sites {
		at := j.namer.places[s.Context]
		s.Context = j.commands.context(s.Process, at.context)
		s.Path, s.Position = j.tree.Path(at.context), j.namer.tops[at.top].location.Position
		journals.Sites = append(journals.Sites, s)
	}
	j.buffer = codec.AppendJournals(j.buffer[:0], &journals)
	r.journals = extentOf(j.buffer, 0)
	r.journals.Offset, err = j.scratch.put(j.buffer)
	return err
}

// Journals returns the journals of a rank, or nil if it has none.
func (r *Result) Journals(rank int) (journals *cct.Journals, err error) {
	p, ok := r.journals[rank]
	if !ok {
		return nil, nil
	}
	err = p.store.decode(p.pieces[0], func(data []byte) (err error) {
		journals, err = journal.Decode(data, len(p.table))
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, s := range journals.Sites {
		journals.Sites[i].Context = p.table[s.Context]
	}
	return journals, nil
}
