package codec

import (
	"math"

	"github.com/hpcimb/hpcimb/cct"
)

// firstStream is added to the number of a stream, which tells framed journals from those of format version 1.
// A merge carries encoded journals from partial results of any version, so they must say that themselves.
const firstStream = 64

// AppendJournals encodes the merged journals of a rank.
func AppendJournals(to []byte, journals *cct.Journals) []byte {
	to = Append(to, len(journals.List))
	for _, j := range journals.List {
		to = Append(to, firstStream+int(j.Stream), j.Process, j.Thread+1, int64(j.Epoch), j.Data)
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

// Journals decodes those of a rank, whose contexts must be below the given number, and says whether they are of
// format version 1, which journal.Decode then migrates. It keeps no reference to data.
func Journals(data []byte, contexts int) (journals *cct.Journals, version1 bool, err error) {
	journals, r := &cct.Journals{}, frameReader{Fields: NewFields(data)}
	small := func() int { return int(r.Below(math.MaxInt32)) }
	for n := small(); n > 0 && r.sound(); n-- {
		stream := small()
		if len(journals.List) > 0 && version1 != (stream < firstStream) {
			return nil, false, ErrMalformed
		}
		version1 = stream < firstStream
		if !version1 {
			stream -= firstStream
		}
		journals.List = append(journals.List, cct.Journal{Stream: cct.Stream(stream), Process: small(),
			Thread: small() - 1, Epoch: cct.Time(r.Number()), Data: append([]byte{}, r.Bytes()...)})
	}
	for r.more() {
		s := cct.Site{Process: small(), Number: r.Number(), Context: cct.ContextID(r.Below(uint64(contexts))),
			Position: cct.Position{File: r.Text(), Line: small()}}
		for n := small(); n > 0 && r.sound(); n-- {
			s.Path = append(s.Path, r.frame())
		}
		journals.Sites = append(journals.Sites, s)
	}
	return journals, version1, r.err()
}
