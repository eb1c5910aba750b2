package merge

import (
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/store/codec"
)

// storeLogbook names a rank's sites, tells its journals their workers, and sets them aside.
func (j *job) storeLogbook(r *rank, p *cct.Profile, slots [][]*thread, helpers []*thread) (err error) {
	var book cct.Logbook
	add := func(threads []*thread, number int) {
		for _, t := range threads {
			for _, journal := range t.Journals {
				journal.Process, journal.Thread = t.Process, number
				book.Journals, r.Streams = append(book.Journals, journal), append(r.Streams, journal.Stream)
			}
		}
	}
	for i, members := range slots {
		add(members, r.Workers[i].Worker.Thread)
	}
	for _, h := range p.Heaps {
		codec.AddHeap(&book, h)
		r.Streams = append(r.Streams, cct.MemoryStream)
	}
	add(helpers, -1)
	if len(book.Journals) == 0 {
		return nil
	}
	r.Streams = slices.Compact(slices.Sorted(slices.Values(r.Streams)))
	for _, s := range p.Sites {
		at := j.namer.places[s.Context]
		s.Context, s.Path, s.Position = at.context, j.tree.Path(at.context), j.namer.tips[at.tip].location.Position
		book.Sites = append(book.Sites, s)
	}
	j.buffer = codec.AppendLogbook(j.buffer[:0], &book)
	r.logbook = extentOf(j.buffer, 0)
	r.logbook.Offset, err = j.scratch.put(j.buffer)
	return err
}

// Logbook returns the journals of a rank, or nil if it has none.
func (r *Result) Logbook(rank int) (book *cct.Logbook, err error) {
	p, ok := r.logbooks[rank]
	if !ok {
		return nil, nil
	}
	err = p.store.decode(p.pieces[0], func(data []byte) (err error) {
		book, err = codec.Logbook(data, len(p.table))
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, s := range book.Sites {
		book.Sites[i].Context = p.table[s.Context]
	}
	return book, nil
}
