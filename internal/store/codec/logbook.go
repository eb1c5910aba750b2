package codec

import (
	"math"

	"github.com/hpcimb/hpcimb/cct"
)

// AppendLogbook encodes a merged logbook.
func AppendLogbook(to []byte, book *cct.Logbook) []byte {
	to = Append(to, len(book.Journals))
	for _, j := range book.Journals {
		to = Append(to, int(j.Stream), j.Process, j.Thread+1, int64(j.Epoch), j.Data)
	}
	w := frameWriter{}
	for _, s := range book.Sites {
		to = Append(to, s.Process, s.Number, uint64(s.Context), s.Position.File, s.Position.Line, len(s.Path))
		for i := range s.Path {
			to = w.append(to, &s.Path[i])
		}
	}
	return to
}

// Logbook decodes a logbook whose contexts must be below the given number. It keeps no reference to data.
func Logbook(data []byte, contexts int) (*cct.Logbook, error) {
	book, r := &cct.Logbook{}, frameReader{Fields: NewFields(data)}
	small := func() int { return int(r.Below(math.MaxInt32)) }
	for n := small(); n > 0 && r.sound(); n-- {
		book.Journals = append(book.Journals,
			cct.Journal{Stream: cct.Stream(small()), Process: small(), Thread: small() - 1,
				Epoch: cct.Time(r.Number()), Data: append([]byte{}, r.Bytes()...)})
	}
	for r.more() {
		s := cct.Site{Process: small(), Number: r.Number(), Context: cct.ContextID(r.Below(uint64(contexts))),
			Position: cct.Position{File: r.Text(), Line: small()}}
		for n := small(); n > 0 && r.sound(); n-- {
			s.Path = append(s.Path, r.frame())
		}
		book.Sites = append(book.Sites, s)
	}
	return book, r.err()
}
