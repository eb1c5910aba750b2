package codec

import (
	"math"

	"github.com/hpcimb/hpcimb/cct"
)

// AppendJournals encodes the merged journals of a rank.
func AppendJournals(to []byte, journals *cct.Journals) []byte {
	to = Append(to, len(journals.List))
	for _, j := range journals.List {
		to = Append(to, int(j.Stream), j.Process, j.Thread+1, int64(j.Epoch), j.Data)
	}
	w := frameWriter{}
	for _, s := range journals.Sites {
		to = Append(to, s.Process, s.Number, uint64(s.Context), s.Position.File, s.Position.Line, len(s.Path))
		for i := range s.Path {
			to = w.append(to, &s.Path[i])
		}
	}
	return to
}

// Journals decodes those of a rank, whose contexts must be below the given number. It keeps no reference to data.
func Journals(data []byte, contexts int) (*cct.Journals, error) {
	journals, r := &cct.Journals{}, frameReader{Fields: NewFields(data)}
	small := func() int { return int(r.Below(math.MaxInt32)) }
	for n := small(); n > 0 && r.sound(); n-- {
		journals.List = append(journals.List,
			cct.Journal{Stream: cct.Stream(small()), Process: small(), Thread: small() - 1,
				Epoch: cct.Time(r.Number()), Data: append([]byte{}, r.Bytes()...)})
	}
	for r.more() {
		s := cct.Site{Process: small(), Number: r.Number(), Context: cct.ContextID(r.Below(uint64(contexts))),
			Position: cct.Position{File: r.Text(), Line: small()}}
		for n := small(); n > 0 && r.sound(); n-- {
			s.Path = append(s.Path, r.frame())
		}
		journals.Sites = append(journals.Sites, s)
	}
	return journals, r.err()
}
